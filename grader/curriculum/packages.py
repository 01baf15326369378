"""The packages that an assignment declares, each as pip takes it.

Few declare any, so `packaging`, which is slow to import, waits until it is needed.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata

# Where a package is not installed, nothing tells that it goes by another name than it is imported under.
_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
}
_MISNAMED = {name.lower(): its for name, its in _DISTRIBUTIONS.items()} | {"pytorch": "torch"}


def checked(text: str) -> str:
    """Raises ValueError unless it is one requirement that is safe to publish and to put in a command."""
    from packaging.requirements import InvalidRequirement, Requirement

    text = text.strip()
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise ValueError(f'{text!r} is no requirement. Write each by itself, as in ["pandas>=2", "scipy"]') from None
    if not (text.isascii() and text.isprintable()) or re.search(r"[$`\\]|://[^/]*@", text):
        raise ValueError(f"every student can read {requirement.name}'s line, so it may hold no password or variable")
    if right := _MISNAMED.get(requirement.name.lower()):
        raise ValueError(f'pip knows {requirement.name} as "{right}"')
    return text


def name_of(package: str) -> str:
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    return canonicalize_name(Requirement(package).name)


def is_library(module: str) -> bool:
    """Whether a module is Python's own, or an installed package's. A folder on the path is neither."""
    first = module.partition(".")[0]
    return first in sys.stdlib_module_names or first in _installed()


@cache
def _installed() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def distribution_of(module: str) -> str:
    """What to install for a top-level module."""
    from packaging.utils import canonicalize_name

    return _DISTRIBUTIONS.get(module) or canonicalize_name(_installed().get(module, [module])[0])


def unmet(packages: Iterable[str]) -> Iterator[str]:
    """For each that this Python lacks, what is wrong and the way on."""
    for package in packages:
        from packaging.requirements import Requirement

        wanted = Requirement(package)
        if wanted.marker and not wanted.marker.evaluate():
            continue
        way_on = f'Run this in the Python that has gdgrade: python -m pip install "{wanted.name}{wanted.specifier}"'
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            yield f"The assignment declares {package}, which is not installed. {way_on}"
        else:
            if not wanted.specifier.contains(version, prereleases=True):
                yield f"The assignment declares {package}, but version {version} is installed. {way_on}"
