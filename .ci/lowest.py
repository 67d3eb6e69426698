"""Print a pin for the lowest version of each dependency that pyproject.toml allows."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
for requirement in project["project"]["dependencies"]:
    bound = re.match(r"([\w.-]+)>=([^,; ]+)", requirement)
    if bound is None:
        sys.exit(f"pyproject.toml gives no lowest version in {requirement!r}.")
    sys.stdout.write(f"{bound[1]}=={bound[2]}\n")
