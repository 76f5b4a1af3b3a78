"""The example jobs that `citebatch init` writes."""

from pathlib import Path

from pipeline.errors import UsageError

TEMPLATE_NAMES = ("starter", "contract-review")
_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def write_starter(directory: Path, template: str = "starter") -> list[Path]:
    """Writes the files of `template` that `directory` lacks, and returns their paths. Nothing is overwritten."""
    if template not in TEMPLATE_NAMES:
        raise UsageError(f'There is no template "{template}". Give one of {", ".join(TEMPLATE_NAMES)}.')
    source = _TEMPLATE_DIRECTORY / template
    names = [Path("job.toml"), *sorted(path.relative_to(source) for path in source.glob("*.csv"))]
    try:
        # Invented documents must never be added to real ones.
        if not (directory / "documents").exists(follow_symlinks=False):
            names += sorted(path.relative_to(source) for path in source.glob("documents/**/*.*"))
        return [directory / name for name in names if _copy_if_absent(source / name, directory / name)]
    except OSError as error:
        raise UsageError(
            f"Cannot write a job in {directory}: {error.strerror}. Give a folder that you can write to."
        ) from None


def _copy_if_absent(source: Path, target: Path) -> bool:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(source.read_bytes())
    except FileExistsError:
        return False
    return True
