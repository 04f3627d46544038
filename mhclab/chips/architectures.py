"""The instruction sets that kernels are built for. kernels/host/architecture.h holds their hardware facts."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Architecture:
    """What the vendor's compiler defines when it builds for the chips of one instruction set."""

    name: str
    number: int  # the value of __NPU_ARCH__
    example_chip: str
    macros: tuple[str, ...]
    vector_macro: str  # defined in the build for vector cores
    cube_macro: str

    def __repr__(self) -> str:
        return f"<architecture {self.number}: {self.name}>"


ATLAS_A2 = Architecture(
    name="Atlas A2",
    number=2201,
    example_chip="910B2",
    macros=("__CCE_AICORE__=220", "__NPU_ARCH__=2201"),
    vector_macro="__DAV_C220_VEC__",
    cube_macro="__DAV_C220_CUBE__",
)
ASCEND_950 = Architecture(
    name="Ascend 950",
    number=3510,
    example_chip="950PR",
    macros=("__CCE_AICORE__=310", "__NPU_ARCH__=3510", "__DAV_C310__"),
    vector_macro="__DAV_C310_VEC__",
    cube_macro="__DAV_C310_CUBE__",
)
