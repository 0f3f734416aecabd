"""Prints the part of `nnapi inspect` on members, signatures, variables and metadata."""

from nnapi_py.cli.terminal import Report, say, show_facts, show_table, type_text
from nnapi_py.core.text import counted

_LABELS_SHOWN = 3


def show_contents(report: Report) -> None:
    """Print each part that the model has, followed by an empty line."""
    if report["members"]:
        show_members(report)
        say()
    if report["signatures"]:
        rows = (
            (name, side, tensor["name"], type_text(tensor))
            for name, signature in report["signatures"].items()
            for side in ("input", "output")
            for tensor in signature[f"{side}s"]
        )
        show_table(["Signature", "", "Name", "Type"], rows)
        for signature in report["signatures"].values():
            if problem := signature.get("problem"):
                say(problem)
        say()
    if report["variables"]:
        show_table(["Variable", "Type"], ((x["name"], type_text(x)) for x in report["variables"]))
        say()
    if facts := report["metadata"] and _metadata_facts(report["metadata"]):
        show_facts(facts)
        say()


def show_members(report: Report) -> None:
    """Print the models of a bundle."""
    show_table(["Member"], ([name] for name in report["members"]))


def _metadata_facts(metadata: Report) -> dict[str, str]:
    texts = ("name", "description", "version", "author", "license")
    facts = {key.capitalize(): metadata[key] for key in texts}
    for side in ("Input", "Output"):
        for position, tensor in enumerate(metadata[f"{side.lower()}s"]):
            facts[f"{side} {position}"] = _tensor_text(tensor)
    facts["Packed files"] = ", ".join(metadata["files"])
    return {name: text for name, text in facts.items() if text}


def _tensor_text(tensor: Report) -> str:
    parts = [tensor["name"], tensor["description"].removesuffix(".")]
    parts += [
        f"{key} {', '.join(f'{x:g}' for x in tensor[key])}"
        for key in ("mean", "std")
        if tensor[key]
    ]
    if rate := tensor["sample_rate"]:
        parts.append(f"{rate} Hz")
    if labels := tensor["labels"]:
        first = ", ".join(labels[:_LABELS_SHOWN]) + ", ..." * (len(labels) > _LABELS_SHOWN)
        parts.append(f"{counted(len(labels), 'label')}: {first}")
    return "; ".join(filter(None, parts))
