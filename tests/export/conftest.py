import shutil
import subprocess

import pytest

from mhclab import export


@pytest.fixture
def checkout(shared, tmp_path):
    """A copy of upstream's files, a folder down as in a real checkout."""
    shutil.copytree(shared / "upstream", tmp_path / "checkout" / "src dir", copy_function=shutil.copyfile)
    (tmp_path / "checkout" / "src dir").chmod(0o755)
    return tmp_path / "checkout"


@pytest.fixture
def apply():
    def patch_in_place(constants, checkout):
        patch = export.patch(constants, checkout, export.Evidence("simulated", "sim:Ascend910B4"))
        subprocess.run(["git", "apply"], input=patch.text.encode(errors="surrogateescape"), cwd=checkout, check=True)
        return patch

    return patch_in_place
