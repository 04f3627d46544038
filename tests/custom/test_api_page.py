import re

from mhclab import paths

DOCS, HOST = paths.KERNELS.parent / "docs", paths.KERNELS / "host"


def names(text):
    return set(re.findall(r"`([A-Za-z]\w+)`", text))


def words_in(*headers):
    text = "".join(path.read_text() for pattern in headers for path in HOST.glob(pattern))
    pasted = {prefix + which for prefix in re.findall(r"(\w+)##Which", text) for which in ("Add", "Max", "Min")}
    return set(re.findall(r"\w+", re.sub(r"//.*", "", text))) | pasted


def test_the_page_lists_what_the_headers_have_and_not_what_they_lack():
    words = words_in("api/*.h")
    supported, unsupported = (DOCS / "ascendc-api.md").read_text().split("## Not supported")
    assert names(supported) - words == {"KernelError", "printf", "g_coreType"}  # not the headers' to define
    assert not names(unsupported) & words


def test_the_page_of_the_950_lists_only_what_the_headers_have():
    page = (DOCS / "ascendc-api-950.md").read_text()
    assert names(page) - words_in("api/**/*.h") == {"ExpConfig"}  # which a macro declares
