"""Which files of a folder hold a table, and what their paths say of their rows."""

import os
from pathlib import Path
from urllib.parse import unquote

from engine.errors import FourfoldError

# These formats keep replaced and deleted rows in their Parquet files, and only their logs say which rows count.
_VERSIONED_TABLES = {
    "a Delta Lake": "_delta_log",
    "an Apache Iceberg": "metadata/*.metadata.json*",
    "an Apache Hudi": ".hoodie",
    "an Apache Paimon": "snapshot/snapshot-*",
    "a DuckLake": "ducklake-*-*-*.parquet",
}


def folder_columns(relative: Path) -> dict[str, str | None]:
    """The columns that Hive and Spark write as the names of a file's folders, as in year=2024/region=east."""
    pairs = (part.split("=", 1) for part in relative.parts[:-1] if "=" in part)
    return {unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, value in pairs}


def visible_files(folder: str | os.PathLike[str]) -> list[Path]:
    """At any depth, in order. Names that start with _ or a dot are the bookkeeping of Spark, macOS and the like."""
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path for path in found if not any(part[0] in "._" for part in path.relative_to(folder).parts))


def parquet_files(folder: str | os.PathLike[str]) -> list[Path]:
    files = [path for path in visible_files(folder) if path.suffix.lower() in (".parquet", ".pq")]
    if not files:
        raise FourfoldError(
            f"'{os.fspath(folder)}' is a folder without Parquet files. Name the file that holds the table."
        )
    _refuse_versioned_table(Path(folder), files)
    return files


def _refuse_versioned_table(folder: Path, files: list[Path]) -> None:
    """The table may be the folder, be within it, or have it as its data folder or as one of its partitions."""
    places = {folder / inner for path in files for inner in path.relative_to(folder).parents}
    outer = folder.resolve()
    while outer.name == "data" or "=" in outer.name:
        places.add(outer := outer.parent)
    for place in sorted(places):
        for kind, log in _VERSIONED_TABLES.items():
            if any(place.glob(log)):
                raise FourfoldError(
                    f"'{place}' is {kind} table, whose files may hold rows that were since replaced or deleted. "
                    "Export its current rows to a new folder as plain Parquet, and name that folder."
                )
