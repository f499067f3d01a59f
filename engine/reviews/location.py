"""The variables that say where reviews are kept, and whether they last there."""

import os
from pathlib import Path

URL_VARIABLE = "FOURFOLD_DATABASE_URL"
FOLDER_VARIABLE = "FOURFOLD_DATA_DIR"
LASTS_VARIABLE = "FOURFOLD_DISK_LASTS"

_COMMUNITY_CLOUD_APPS = Path("/mount/src")
# Set by Heroku, Cloud Run and Hugging Face Spaces, whose disks are as short-lived as Community Cloud's.
_SHORT_LIVED_HOSTS = ("DYNO", "K_SERVICE", "SPACE_ID")


def storage_lasts(url: str | None = None) -> bool:
    """Whether stored links will outlive a redeploy. FOURFOLD_DISK_LASTS (yes or no) overrides the guess."""
    if (url or os.environ.get(URL_VARIABLE, "")).strip().startswith("postgres"):
        return True
    if told := os.environ.get(LASTS_VARIABLE, "").strip().lower():
        return told in ("yes", "true", "1")
    on_community_cloud = any(path.is_relative_to(_COMMUNITY_CLOUD_APPS) for path in (Path(__file__), Path.cwd()))
    return not on_community_cloud and not any(name in os.environ for name in _SHORT_LIVED_HOSTS)
