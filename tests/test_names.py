import pytest

from whytree.names import listed, match_names, readable


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("001.Black_footed_Albatross", "Black footed Albatross"),
        ("ApplyEyeMakeup", "Apply Eye Makeup"),
        ("t-shirt", "t-shirt"),
        ("1.0", "1.0"),
        ("007", "007"),
        ("iPhone", "iPhone"),
    ],
)
def test_readable(name, expected):
    assert readable(name) == expected


def test_names_match_across_spellings():
    known = ["001.Black_footed_Albatross", "café", "T-shirt"]
    assert match_names(["t shirt", "cafe\u0301", "black footed albatross", "x"], known) == [
        2,
        1,
        0,
        -1,
    ]


def test_look_alikes_are_never_guessed_at():
    assert match_names(["a", "002.a"], ["001.a", "002.a"]) == [-1, 1]
    assert match_names(["cat", "Cat"], ["Cat"]) == [-1, 0]
    assert match_names(["7", "1.0"], ["007", "10"]) == [-1, -1]
    assert match_names(["002.a"], ["001.a"]) == [-1]


def test_listed():
    assert [listed(list("abcde"[:n])) for n in (1, 2, 3, 5)] == [
        "a",
        "a and b",
        "a, b and c",
        "a, b and 3 more",
    ]
