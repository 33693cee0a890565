import numpy as np

from harness.preprocessing.one_hot import OneHotEncoder

LEVELS = {"color": ["blue", "green", "red", "white"]}


def encode(training_codes, codes, **params):
    encoder = OneHotEncoder(["color"], LEVELS, **params).fit(np.c_[training_codes].astype(float))
    return list(encoder.name_suffixes_.values()), encoder.transform(np.c_[codes].astype(float))


def test_one_hot_encoder_gives_each_training_level_a_column():
    suffixes, encoded = encode([0, 1, 2], [1, 3, np.nan])
    assert suffixes == ["=blue", "=green", "=red"]
    np.testing.assert_array_equal(encoded, [[0, 1, 0], [0, 0, 0], [np.nan] * 3])


def test_one_hot_encoder_gives_two_levels_one_column():
    suffixes, encoded = encode([0, 2], [0, 2])
    assert (suffixes, encoded.tolist()) == (["=red"], [[0], [1]])


def test_one_hot_encoder_nests_levels_from_the_rarest():
    suffixes, encoded = encode([0] * 4 + [1] * 3 + [2] * 2 + [3], [0, 1, 2, 3], nested=True)
    assert suffixes == ["=white", "=red", "=green"]
    np.testing.assert_array_equal(
        encoded, [[0, 0, 0], [0, 0, 1], [0, 1, np.nan], [1, np.nan, np.nan]]
    )
