"""Make a compiled kernel count its own scalar work, which the sim then prices.

The host's compiler has already folded constants and moved invariant work out of loops, as the vendor's does. This
module reads its assembly, and makes each basic block add its integer, floating-point and dividing instructions to three
counters (kernels/timing/scalar_work.h). Only instructions from the kernel's lines and from the high-level library
count: the basic API's headers check arguments, which the chip does not. Moves, loads and stores do not count either,
since they mostly follow the host's registers and calling convention. So compilers and hosts nearly agree.

A load or store that may go through a pointer to an element is looked at as it runs. If its address is not on the stack,
it adds to one of two more counters.

CMake runs this file as a script for the built-in kernels, so it imports only the standard library.
"""

import os
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

# Line numbers tell whose code an instruction is. The scalar unit has no SIMD. CMakeLists.txt reads this line.
FLAGS = ("-g1", "-fno-tree-vectorize", "-fno-tree-slp-vectorize", "-fno-unroll-loops", "-fno-jump-tables")
# Each compiler replaces different loops by a formula or by a call of memset. With these, neither does.
# Nor does clang++ then give a loop more counters than its source has.
FLAGS_OF_CLANG = ("-mllvm", "-replexitval=never", "-mllvm", "-disable-loop-idiom-all", "-mllvm", "-disable-lsr")
FLAGS_OF_GCC = ("-fno-tree-scev-cprop", "-fno-tree-loop-distribute-patterns")

COUNTERS = "mhclab_scalar_work"
INTEGER, FLOAT, DIVISION, READ, WRITE = range(5)  # places in the counters
STACK_BITS = 20  # all addresses on a core's stack are alike above this many bits: see kernels/host/runtime/fiber.cpp
_NOT_THE_KERNEL = re.compile(
    r"(^|/)kernels/host/(?!library/|api/scalar_math\.h)|/include/c\+\+/|/usr/include/|/lib/(gcc|clang)/"
    r"|<template arguments>|<exports>"  # the lines that pass a kernel its arguments
)
_CONVERSIONS = "kernels/host/numbers.h"  # which read the elements of the 16-bit types for the kernel
_FILE = re.compile(r'\.file\s+(\d+)\s+"((?:[^"\\]|\\.)*)"(?:\s+"((?:[^"\\]|\\.)*)")?')
_JUMP_TARGET = re.compile(r"(\.L(BB\d+_)?\d+|[^.\s#/][^\s:]*):")


_Block = list[tuple[int, str]]  # instructions, each with its line's index


class _Host(NamedTuple):
    jump: re.Pattern[str]
    kinds: re.Pattern[str]  # it matches what is free, and in named groups the divisions and the floating point
    counting_code: Callable[[_Block, list[int]], tuple[int, str]]  # and the line that it goes before
    element_code: Callable[[_Block], str]  # for the first of a basic block's remaining instructions; or nothing


_SETS_FLAGS = re.compile(r"\t((add|sub|and|x?or|cmp|test|imul|neg)[bwlq]\s|call)")
_KEEPS_FLAGS = re.compile(r"\t(mov|lea|push|pop)")
_SETS_REGISTER = re.compile(r"\t(?:mov|lea)[lq]\s+(?P<source>[^@#]*),\s*%[er](?P<name>[a-d]x|[sd]i|bp|\d+)d?\s*(#|$)")


def _count_on_x86(block: _Block, counts: list[int]) -> tuple[int, str]:
    """Short code if a register and the flags are free somewhere in the block; else code that saves what it needs."""
    places = [(f"%fs:{8 * kind}", count) for kind, count in enumerate(counts) if count]
    flags_are_free = False
    for index, line in reversed(block):
        flags_are_free = bool(_SETS_FLAGS.match(line) or (flags_are_free and _KEEPS_FLAGS.match(line)))
        if flags_are_free and (found := _SETS_REGISTER.match(line)) and found["name"] not in found["source"]:
            free = f"%r{found['name']}"
            adds = "; ".join(f"addq ${count},{place}({free})" for place, count in places)
            return index, f"movq {COUNTERS}@gottpoff(%rip),{free}; {adds}"
    adds = "; ".join(f"movq {at}(%rax),%rcx; leaq {count}(%rcx),%rcx; movq %rcx,{at}(%rax)" for at, count in places)
    # A function that calls nothing may keep data in the 128 bytes below the stack pointer.
    save = f"leaq -128(%rsp),%rsp; pushq %rax; pushq %rcx; movq {COUNTERS}@gottpoff(%rip),%rax"
    return block[0][0], f"{save}; {adds}; popq %rcx; popq %rax; leaq 128(%rsp),%rsp"


_ARM_COUNTERS = f"adrp x0,:gottprel:{COUNTERS}; ldr x0,[x0,#:gottprel_lo12:{COUNTERS}]; mrs x1,tpidr_el0; add x0,x0,x1"


def _count_on_arm(block: _Block, counts: list[int]) -> tuple[int, str]:
    code = ["stp x0,x1,[sp,#-16]!", _ARM_COUNTERS]
    for kind, count in enumerate(counts):
        if count:
            add = f"add x1,x1,#{count % 4096}" + (f"; add x1,x1,#{count // 4096},lsl #12" if count >= 4096 else "")
            code += [f"ldr x1,[x0,#{8 * kind}]; {add}; str x1,[x0,#{8 * kind}]"]
    return block[0][0], "; ".join([*code, "ldp x0,x1,[sp],#16"])


# An element has an index, or lies at its pointer or just before it. What lies at a fixed offset is a member.
_X86_ELEMENT = re.compile(
    r"\t(?!lea|nop|call|jmp|rep|push|pop|data16|prefetch|mov[au]p|movdq)(?P<name>\w+)\s+(?P<before>[^(#:]*,\s*)?"
    r"(?P<address>(-\d+(?!\(%rbp))?\(%r(?![is]p)\w+\)|-?\d*\((%r(?!sp)\w+)?,[^)]+\))(?P<after>,)?"
)
_ARM_ELEMENT = re.compile(
    r"\t(?P<name>ld|st)u?r\w*\s+[^q]\w+,\s*\[(?P<base>x(?!29)\d+)(,\s*(?P<index>[xw]\d+[^\]]*)\]|(,\s*#?-\d+)?\]|[^:]*\]!)"
)


def _count_element_on_x86(block: _Block) -> str:
    if not (found := _X86_ELEMENT.match(block[0][1])):
        return ""
    kind = WRITE if found["name"].startswith(("mov", "set", "pextr")) and not found["after"] else READ
    code = f"xorq %rsp,%rcx; shrq ${STACK_BITS},%rcx; jz 1f; movq {COUNTERS}@gottpoff(%rip),%rcx"
    code += f"; incq %fs:{8 * kind}(%rcx); 1:"
    uses_flags = next((line for _, line in block if not _KEEPS_FLAGS.match(line)), "")
    if not _SETS_FLAGS.match(uses_flags):
        code = f"pushfq; {code} popfq;"
    return f"leaq -128(%rsp),%rsp; pushq %rcx; leaq {found['address']},%rcx; {code} popq %rcx; leaq 128(%rsp),%rsp"


def _count_element_on_arm(block: _Block) -> str:
    if not (found := _ARM_ELEMENT.match(block[0][1])):
        return ""
    place = f"[x0,#{8 * (READ if found['name'] == 'ld' else WRITE)}]"
    code = f"stp x0,x1,[sp,#-16]!; add x0,{found['base']},{found['index'] or '#0'}"
    code += f"; mov x1,sp; eor x0,x0,x1; lsr x0,x0,#{STACK_BITS}; cbz x0,1f"
    return f"{code}; {_ARM_COUNTERS}; ldr x1,{place}; add x1,x1,#1; str x1,{place}; 1: ldp x0,x1,[sp],#16"


_X86 = _Host(
    re.compile(r"j|ret|ud2"),
    re.compile(
        r"(mov|push|pop[qlw]?\s|call|ret|jmp|nop|endbr|cmp|test|u?comis|c[lqwb]t|xchg|rep|lock|data16|rex|ud2|unpck|punpck"
        r"|p?shuf|lea.*\(%r(ip|sp)\)|.*,\s*%rsp\b|p?xor\w*\s+(?P<zeroed>%\w+),\s*(?P=zeroed)\b)"
        r"|(?P<division>i?div|sqrt)|(?P<float>cvt|\w+s[sd]\s+.*%xmm)"
    ),
    _count_on_x86,
    _count_element_on_x86,
)
_ARM = _Host(
    re.compile(r"(b|b\.?(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)|br|[ct]bn?z|ret|brk)\b"),
    re.compile(
        r"(f?mov|ld|st|adr|(b|bl|blr|br|ret|nop|brk|hint|bti|mrs|dup|ins|cmp|cmn|tst)\b|f?c?cmp|[su]xt|.*(\bsp\b|:lo12:))"
        r"|(?P<division>[suf]div|fsqrt)|(?P<float>f|[su]cvtf)"
    ),
    _count_on_arm,
    _count_element_on_arm,
)
_SHORT_BRANCH = re.compile(r"^\ttb(n?)z\s+(\w+,\s*#?\w+),\s*(\S+).*", re.MULTILINE)


@lru_cache(maxsize=4096)
def _kind(host: _Host, instruction: str) -> int | None:
    found = host.kinds.match(instruction)
    return INTEGER if not found else DIVISION if found["division"] else FLOAT if found["float"] else None


def with_counters(assembly: str) -> str:
    """The assembly of a file that was compiled with FLAGS, for x86-64 or aarch64, with its work counted."""
    host = _X86 if re.search(r"^\t\w+\s.*%r[a-z]", assembly, re.MULTILINE) else _ARM
    lines = assembly.split("\n")
    added: dict[int, str] = {}  # the code that goes before each line
    own_files: set[str] = set()
    converting_files: set[str] = set()
    file_number, counts = "", [0, 0, 0]
    block: _Block = []  # from the basic block's first counted instruction to its next call
    whole_block: _Block = []
    accesses: list[int] = []  # places in the whole block
    for index, line in enumerate(lines):
        if line.startswith("\t.loc"):
            file_number = line.split(None, 2)[1]
        elif line.startswith("\t.file") and (file := _FILE.search(line)):
            path = os.path.normpath(Path(file[2], file[3] or ""))
            if not _NOT_THE_KERNEL.search(path):
                own_files.add(file[1])
            elif path.endswith(_CONVERSIONS):
                converting_files.add(file[1])
        elif (is_instruction := line[:1] == "\t" and line[1:2].isalpha()) or _JUMP_TARGET.match(line):
            if is_instruction:
                if file_number in own_files and (kind := _kind(host, line[1:])) is not None:
                    counts[kind] += 1
                if (file_number in own_files or file_number in converting_files) and ("(" in line or "[" in line):
                    accesses.append(len(whole_block))
                whole_block.append((index, line))
                if any(counts) and not (block and block[-1][1].startswith("\tcall")):
                    block.append((index, line))
            if not is_instruction or host.jump.match(line, 1):
                codes = [(whole_block[at][0], host.element_code(whole_block[at : at + 8])) for at in accesses]
                for place, code in codes + ([host.counting_code(block, counts)] if block else []):
                    if code:
                        added[place] = f"{added.get(place, '')}\t{code}\n"
                block, whole_block, accesses, counts = [], [], [], [0, 0, 0]
    for place, code in added.items():
        lines[place] = code + lines[place]
    counted = "\n".join(lines)
    # Arm's test-and-branch reaches only 32 KiB, which the counters can push its target past.
    return _SHORT_BRANCH.sub(lambda b: f"\ttb{'' if b[1] else 'n'}z {b[2]}, .+8; b {b[3]}", counted)


def add_counters(source: Path, target: Path) -> None:
    """Writes the assembly in `source` to `target`, with its work counted."""
    target.write_text(with_counters(source.read_text(encoding="latin-1")), encoding="latin-1")


if __name__ == "__main__":
    add_counters(Path(sys.argv[1]), Path(sys.argv[2]))
