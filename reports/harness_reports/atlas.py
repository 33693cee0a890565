"""Read a brain atlas, and match features to its regions."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

SIDE_BY_ABBREVIATION = {"l": "left", "lh": "left", "r": "right", "rh": "right"}
# "37 Hippocampus_L 4101": the value, the name, and optionally further numbers.
VALUE_FIRST_LINE = re.compile(r'\s*(?P<value>\d+)[\s,;]+"?(?P<name>[^\t,;"]+)')
TRAILING_NUMBERS = re.compile(r"(\s+\d+)*\s*$")
# "HIPPOG Hippocampus_L 4101", as in AAL's ROI_MNI_V4.txt: a code, the name and the value.
VALUE_LAST_LINE = re.compile(r"\s*[A-Za-z]\S*\s+(?P<name>\S+)\s+(?P<value>\d+)\s*$")


def load_atlas(atlas: Sequence[str]) -> tuple[Any, dict[str, int]]:
    """Return an atlas's image, and the voxel value of each region.

    Parameters
    ----------
    atlas : sequence of str
        The setting `atlas`: ["aal"], or the paths of an image and of its label file.
    """
    from nilearn import datasets, image

    if list(atlas) == ["aal"]:
        aal = datasets.fetch_atlas_aal(version="SPM12", verbose=0)
        return image.load_img(aal.maps), _drop_background(zip(aal.labels, aal.indices))
    image_path, labels_path = atlas
    return image.load_img(image_path), read_region_labels(Path(labels_path))


def read_region_labels(path: Path) -> dict[str, int]:
    """Return the voxel value of each region in a label file: AAL's XML, or one region per line."""
    if path.suffix.casefold() == ".xml":
        return _drop_background(_read_xml_labels(path))
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    labels = []
    for line in lines:
        match = VALUE_FIRST_LINE.match(line) or VALUE_LAST_LINE.match(line)
        if match:
            labels.append((TRAILING_NUMBERS.sub("", match["name"]), match["value"]))
    return _drop_background(labels)


def _read_xml_labels(path: Path) -> list[tuple[str, str]]:
    labels = []
    for label in ElementTree.parse(path).iter("label"):
        name = label.findtext("name")
        value = label.findtext("index")
        if name and value:
            labels.append((name.strip(), value))
    return labels


def _drop_background(labels: Iterable[tuple[str, str]]) -> dict[str, int]:
    return {name: int(value) for name, value in labels if int(value) != 0}


def match_regions(features: Iterable[str], regions: Iterable[str]) -> dict[str, str]:
    """Return, for each feature that has one, the most specific region whose words it all holds."""
    words_by_region = {region: _split_words(region) for region in regions}
    region_by_feature = {}
    for feature in features:
        feature_words = _split_words(feature)
        word_counts = {
            region: len(words)
            for region, words in words_by_region.items()
            if words and words <= feature_words
        }
        if word_counts:
            region_by_feature[feature] = max(word_counts, key=word_counts.__getitem__)
    return region_by_feature


def _split_words(name: str) -> set[str]:
    words = re.findall(r"[a-z0-9]+", name.casefold())
    return {SIDE_BY_ABBREVIATION.get(word, word) for word in words}
