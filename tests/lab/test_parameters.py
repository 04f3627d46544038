import pytest

from mhclab.lab.parameters import checked, declared

KINDS = declared("""
device: str | None = None
batches: list[int] = [1, 2]
sizes: list[int | str] = ["4MiB"]
cache: Literal["cold", "warm"] = "cold"
shape: dict[str, int] = {}
largest = "1GiB"  # type: int|str  with help after it
draws = 3
fine = False
mine: Mine = Mine()
""")


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        *(("batches", text, [1, 16]) for text in ("[1, 16]", "1,16", " (1, 16) ", ["1", 16.0])),
        ("batches", 16, [16]),
        ("batches", "16", [16]),
        ("sizes", "64KiB, 4096", ["64KiB", 4096]),
        ("shape", '{"m": 3}', {"m": 3}),
        ("device", "sim:a,b.toml", "sim:a,b.toml"),
        ("device", "None", None),
        ("draws", "5", 5),
        ("largest", 4096, 4096),
        ("fine", "true", True),
        ("mine", "anything", "anything"),
    ],
)
def test_values_take_their_declared_type(name, given, wanted):
    assert checked({name: given}, KINDS) == {name: wanted}


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("batches", "[1, 2"),
        ("batches", [1.5]),
        ("batches", [True]),
        ("batches", "[" * 5000),
        ("batches", "[!!python/object/apply:os.getpid []]"),
        ("cache", "hot"),
        ("draws", True),
        ("draws", None),
    ],
)
def test_a_wrong_value_is_refused_by_name(name, given):
    with pytest.raises((TypeError, ValueError), match=f"parameter {name} must be"):
        checked({name: given}, KINDS)


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(TypeError, match="no parameter 'batchs': did you mean 'batches'"):
        checked({"batchs": [1]}, KINDS)
