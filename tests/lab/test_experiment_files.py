import pytest

from mhclab.lab.experiment import load

VERSION_1 = "format_version: 1\nnotebook: study.ipynb\ndevice: sim\nsizes: [1, 2]\nfull:\n  sizes: [1, 2, 3]\n"


@pytest.fixture
def file(tmp_path, notebook):
    notebook("study")

    def write(text):
        (tmp_path / "mine.yaml").write_bytes(text.encode())
        return tmp_path / "mine.yaml"

    return write


@pytest.mark.parametrize(
    "text",
    [
        VERSION_1,
        "\ufeff# My study\r\n\r\n" + VERSION_1.replace("\n", "\r\n"),
        "---\nnotebook: study\ndevice: 'sim'\nsizes: 1, 2\nfull:\n",
        "Notebook: study.ipynb\nDevice: sim\nSIZES:\n- 1\n- '2'\n",
        '{"notebook": "study.ipynb", "device": "sim", "sizes": [1, 2.0]}',
    ],
)
def test_files_as_people_save_them(file, text):
    experiment = load(file(text))
    assert (experiment.name, experiment.notebook.name) == ("mine", "study.ipynb")
    assert experiment.parameters == {"device": "sim", "sizes": [1, 2]}


def test_full_overrides_the_file_and_the_command_line_overrides_both(file):
    assert load(file(VERSION_1), full=True).parameters["sizes"] == [1, 2, 3]
    assert load(file(VERSION_1), True, {"sizes": "7"}).parameters == {"device": "sim", "sizes": [7]}


def test_a_chip_file_is_found_beside_the_experiment(file, tmp_path):
    (tmp_path / "next.toml").touch()
    parameters = load(file("notebook: study\ndevice: sim:next.toml\nnote: absent.toml")).parameters
    assert parameters == {"device": f"sim:{tmp_path / 'next.toml'}", "note": "absent.toml"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notebook: study\nsize: [1]", "no parameter 'size': did you mean 'sizes'"),
        ("notebook: study\nfull: {devise: cpu}", "did you mean 'device'"),
        ("notebook: study\nful: {}", "did you mean 'full'"),
        ("notebok: study", "did you mean 'notebook'"),
        ("notebook: stdy", "did you mean 'study.ipynb'"),
        ("notebook: study\nsizes: [big]", r"sizes must be list\[int\]"),
        ("notebook: study\nsizes: [1]\nSizes: [2]", "sizes is given twice"),
        ("notebook: study\nsizes: [1,", "not valid YAML"),
        ("format_version: 2\nnotebook: study", "format_version 2"),
        ("", "notebook is missing"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(file, text, message):
    with pytest.raises((ValueError, TypeError, OSError), match=f"mine.yaml.*{message}"):
        load(file(text))
