import re

from mhclab import paths

PAGE = (paths.KERNELS.parent / "docs" / "ascendc-api.md").read_text()


def names(text):
    return set(re.findall(r"`([A-Za-z]\w+)`", text))


def test_the_page_lists_what_the_headers_have_and_not_what_they_lack():
    headers = "".join(path.read_text() for path in (paths.KERNELS / "host" / "api").glob("*.h"))
    words = set(re.findall(r"\w+", re.sub(r"//.*", "", headers)))
    for prefix in re.findall(r"(\w+)##Which", headers):
        words |= {prefix + which for which in ("Add", "Max", "Min")}
    supported, unsupported = PAGE.split("## Not supported")
    assert names(supported) - words == {"KernelError", "printf", "g_coreType"}  # not the headers' to define
    assert names(unsupported) & words == {"LoadData2DParamsV2"}  # declared, and refused when it is used
