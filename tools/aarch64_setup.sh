#!/bin/sh
# aarch64_setup.sh FOLDER PYTHON: makes an emulated aarch64 environment in FOLDER, on a Debian host.
# Packages are unpacked and not installed, so it needs no root and leaves the system as it is.
#
#   tools/   qemu-user and the cross compiler, for the host
#   root/    Debian's arm64 Python
#   venv/    a virtual environment on it, whose bin/ has `python`, `cc` and `qemu`
set -eu
pip="$2 -m pip --disable-pip-version-check --quiet"
rm -rf "$1"
mkdir -p "$1/venv/bin"
top=$(realpath "$1")

# unpack FOLDER ARCHITECTURE STATUS PACKAGE...: with each dependency that the dpkg STATUS file lacks.
unpack() {
    folder=$top/$1 state=$top/apt
    mkdir -p "$folder" "$state/lists/partial" "$state/archives/partial"
    cat > "$state/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Update;
APT { Architecture "$2"; Architectures { "$2"; }; Install-Recommends false; Sandbox::User "$(id -un)"; };
Dir { State "$state"; State::status "$3"; Cache "$state"; };
Debug::NoLocking true;
END
    shift 3
    apt-get -qq -c "$state/apt.conf" update
    apt-get -qq -c "$state/apt.conf" install --download-only --reinstall "$@"
    for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
    rm -r "$state"
}

# script NAME COMMAND: makes venv/bin/NAME, which runs COMMAND with its arguments.
script() {
    printf '#!/bin/sh\n%s "$@"\n' "$2" > "$top/venv/bin/$1"
    chmod +x "$top/venv/bin/$1"
}

# Cross packages count as missing, so that the compiler finds all its parts in one place.
awk -v RS= -v ORS='\n\n' '!/^Package: [^\n]*(aarch64|arm64-cross)/' /var/lib/dpkg/status > "$top/status"
unpack tools "$(dpkg --print-architecture)" "$top/status" \
    qemu-user-static gcc-aarch64-linux-gnu libc6-dev-arm64-cross
unpack root arm64 /dev/null python3 libpython3-dev libstdc++6

python=$(readlink "$top/root/usr/bin/python3")
site=$top/venv/lib/$python/site-packages
echo "home = $top/root/usr/bin" > "$top/venv/pyvenv.cfg"
script qemu "exec '$top/tools/usr/bin/qemu-aarch64-static' -cpu neoverse-n1 -L '$top/root'"
# Python takes this script for its executable, so it can start itself without binfmt_misc.
script python "exec '$top/venv/bin/qemu' -0 '$top/venv/bin/python' '$top/root/usr/bin/$python'"
script cc "LD_LIBRARY_PATH='$top/tools/usr/lib/$(uname -m)-linux-gnu' \
exec '$top/tools/usr/bin/aarch64-linux-gnu-gcc' --sysroot='$top/tools' -idirafter '$top/root/usr/include'"

# Debian compiles the standard library on installation, which is slow under emulation.
$2 -m compileall -q "$top/root/usr/lib/$python"

requirements=$($2 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"])')
platforms=$(seq --format=--platform=manylinux_2_%g_aarch64 17 36)
$pip install --target "$site" --no-warn-conflicts --only-binary=:all: --python-version "${python#python}" \
    $platforms --platform=manylinux2014_aarch64 $requirements hypothesis pytest setuptools
