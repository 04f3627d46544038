import random

import pytest

from mhclab.devices import signatures
from mhclab.devices.signatures import Parameter


def only(text):
    (signature,) = signatures.parse(text)
    return signature


@pytest.mark.parametrize(
    ("marks", "body", "kernel_type", "kind"),
    [
        ('extern "C" __global__ __aicore__', "", None, None),
        ("__global__ [aicore]", "KERNEL_TASK_TYPE_DEFAULT( KERNEL_TYPE_AIC_ONLY );", "AIC_ONLY", "cube"),
        ("__global__ __aicore__", "{ } KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);", "MIX_AIV_1_0", "vector"),
        ("__global__ __aicore__", "// KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);\n", None, None),
        ("__vector__ __global__", "", "AIV_ONLY", "vector"),
        ("__global__ __cube__ __aicore__", "", "AIC_ONLY", "cube"),
        ("__schedmode__(1) __global__ __mix__( 1 , 2 )", "", "MIX_AIC_1_2", "mixed"),
        ('__attribute__((visibility("default"))) __mix__(0, 1) __global__', "", "MIX_AIV_1_0", "vector"),
    ],
)
def test_kernel_types_old_and_new(marks, body, kernel_type, kind):
    signature = only(f"{marks} void add(GM_ADDR x) {{ {body} }}")
    assert (signature.name, signature.kind) == ("add", kind)
    assert signature.kernel_type == (kernel_type and f"KERNEL_TYPE_{kernel_type}")


PARAMETERS = {
    "GM_ADDR x": ("uint8_t*", "x"),
    "GM_ADDR": ("uint8_t*", ""),
    "const __gm__ half * __restrict__ y": ("half*", "y"),
    "unsigned long long": ("unsigned long long", ""),
    "unsigned n": ("unsigned", "n"),
    "std::size_t": ("std::size_t", ""),
    "const int64_t rows": ("int64_t", "rows"),
    "[[maybe_unused]] GM_ADDR workspace": ("uint8_t*", "workspace"),
    "Pair<int, Box<float>> pair": ("Pair<int,Box<float>>", "pair"),
    "struct tiling::Data data": ("tiling::Data", "data"),
    "float scale = max(1, 2)": ("float", "scale", "max(1,2)"),
}
NOISE = [
    "/* __global__ void no(int a) { */",
    "// __global__ void no() {\n",
    'const char* text = "__global__ void no() {";',
    'auto raw = R"x(" __global__ void no() { )x";',
    "char brace = '{'; int big = 1'000;",
    "#define NO \\\n __global__ void no() {\n",
    "__global__ void declared(int);",
    "struct Kernel { __aicore__ void run() { if (a < b) {} } };",
    "using namespace AscendC;",
    "void host() { kernel<<<1, nullptr, stream>>>(x); }",
    "__global__ __aicpu__ int other(void* p) { return 0; }",
]


@pytest.mark.parametrize("seed", range(20))
def test_parameters_are_read_whatever_surrounds_them(seed):
    rng = random.Random(seed)
    chosen = rng.sample(list(PARAMETERS), rng.randrange(6))
    before, inside, after = (" ".join(rng.sample(NOISE, 4)) for _ in range(3))
    listed = rng.choice([",", " /* , */ ,\r\n"]).join(chosen) or rng.choice(["", "void"])
    signature = only(f"{before} __global__ void kernel({listed}) {{ {inside} }} {after}")
    assert signature.qualified_name == "kernel"
    assert signature.parameters == tuple(Parameter(*PARAMETERS[text]) for text in chosen)


def test_namespaces_and_templates():
    first, second = signatures.parse("""
        namespace a::b { extern "C" { namespace {
        template <class T, int32_t N = 8> __global__ void add(__gm__ T* x) {}
        template <> __global__ void add<half, 1>(__gm__ half* x) {}
        } } }
        __global__ void last() {}""")
    assert (first.qualified_name, second.qualified_name) == ("a::b::add", "last")
    assert first.template == (Parameter("typename", "T"), Parameter("int32_t", "N", "8"))
    assert first.parameters[0].pointer
    assert signatures.split_instance("add<Pair<a, b>, 8>") == ("add", ["Pair<a,b>", "8"])
    assert signatures.split_instance("add") == ("add", [])


@pytest.mark.parametrize(
    ("text", "message"), [("__global__ int f() {}", "returns void"), ("__global__ void f() { {}", "never closed")]
)
def test_broken_kernels_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        signatures.parse(text)


def test_macros_conditions_and_own_headers_are_resolved(tmp_path):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    (folder / "entry.h").write_text("#define ENTRY(T) __global__ __vector__ void add_##T(__gm__ T* x) {}\n")
    source = folder / "add.asc"
    source.write_bytes(
        b'\xef\xbb\xbf#include <vector>\r\n#include "acl/acl.h"\r\n#include "entry.h"\r\n// \xb5\r\nENTRY(half)\r\n'
        b"#if __CCE_AICORE__ == 220 && WIDE\r\nENTRY(float)\r\n#endif\r\n"
    )
    assert [signature.name for signature in signatures.read(source)] == ["add_half"]
    assert [signature.name for signature in signatures.read(source, ["WIDE=1"])] == ["add_half", "add_float"]
    guarded = folder / "guarded.cpp"
    guarded.write_text("#ifndef __DAV_C220_CUBE__\n#error no cube\n#endif\n")
    assert "guarded.cpp" in signatures.preprocess(guarded, options=["-U__DAV_C220_CUBE__"])
    with pytest.raises(ValueError, match="no cube"):
        signatures.preprocess(guarded, options=["-U__DAV_C220_CUBE__"], strict=True)
    with pytest.raises(ValueError, match=r"absent\.cpp"):
        signatures.read(folder / "absent.cpp")


def test_upstream_kernels(shared):
    found = signatures.read(shared / "upstream" / "mhc_post_kernel.cpp")
    names = [f"mhc_post_kernel_{strategy}_{dtype}" for strategy in "ab" for dtype in ("fp32", "fp16", "bf16")]
    assert [signature.name for signature in found] == names
    assert all([parameter.pointer for parameter in each.parameters] == [True] * 3 + [False] * 6 for each in found)
