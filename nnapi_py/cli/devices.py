"""`nnapi devices`."""

import click

from nnapi_py.api.hardware import devices
from nnapi_py.cli.options import library_option
from nnapi_py.cli.terminal import Report, json_option, publish, show_table
from nnapi_py.core.levels import RELEASES


@click.command("devices")
@library_option
@json_option
def command(*, as_json: bool) -> None:
    """List the devices, the most preferred first.

    \b
    Examples:
      nnapi devices
      NNAPI_SIMULATE=phone.toml nnapi devices
    """
    rows = [
        {
            "name": device.name,
            "type": device.type.name,
            "version": device.version,
            "feature_level": device.feature_level,
            "android": RELEASES[device.feature_level].android,
        }
        for device in devices()
    ]
    publish({"devices": rows}, _show, as_json=as_json)


def _show(report: Report) -> None:
    headings = ["Name", "Type", "Version", ">Feature level", ">Android"]
    show_table(headings, (row.values() for row in report["devices"]))
