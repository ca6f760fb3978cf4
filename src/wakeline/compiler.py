"""Numba, without the work that kernels have no use for. It is most of a first run, and much of any short one."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]


def compiled(function: Callable[..., Any], *, entry: bool, **options: Any) -> Any:
    """Only an `entry` can be called from Python. It is kept on disk, with the code of all that it calls."""
    options |= {"nogil": True} if entry else {"no_cpython_wrapper": True}
    options.setdefault("forceinline", False)  # or it would be as in whichever caller is compiled first
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _Compiler}
    dispatcher: Any = numba.njit(**options)(function)
    if entry and dispatcher is not function:  # as it is with NUMBA_DISABLE_JIT
        dispatcher._cache = _Cache(function)
        dispatcher._compilation_chain_init_hook = lambda: None  # it searches every installed package for extensions
    return dispatcher


@contextmanager
def not_collecting() -> Iterator[None]:
    """For work that makes very many objects and frees few, among which looking for cycles is time lost."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class _Stored(CompileResultCacheImpl):
    def rebuild(self, target_context: Any, payload: Any) -> Any:
        """Beside the machine code is bitcode. That is slow to parse, and needed only to compile a caller."""
        (name, kind, (code, bitcode)), description, *rest = payload
        target_context.codegen()._engine._defined_symbols.add(description.llvm_cpython_wrapper_name)
        result = super().rebuild(target_context, ((name, kind, (code, _no_bitcode())), description, *rest))
        result.library._get_module_for_linking = cache(lambda: llvm.parse_bitcode(bitcode))
        return result


@cache
def _no_bitcode() -> bytes:
    return bytes(llvm.parse_assembly("").as_bitcode())


@cache
def _offer_allocator() -> None:
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _last_edit(function: Callable[..., Any]) -> float | None:
    source = function.__code__.co_filename
    return os.path.getmtime(source) if os.path.exists(source) else None


class _Cache(FunctionCache):
    _impl_class = _Stored

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._edited = function, _last_edit(function)

    def __getattr__(self, name: str) -> Any:
        """It is set up at first use, since that tries writing to its folder, and a job uses few of the kernels."""
        super().__init__(self._function)
        if _last_edit(self._function) != self._edited:  # what is in memory must not be stored as the new source's
            self.disable()
        return self.__getattribute__(name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that it can compile. Code that is compiled needs only the allocator."""
        _offer_allocator()
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(sig, target_context)
            # Two processes that store different versions of a kernel at one moment may give them one file.
            return found if found and found.signature.args == tuple(sig) else None
        return None


class _Compiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        kind = _Part if self.state.flags.no_cpython_wrapper else _Library
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        with not_collecting():
            return super().compile_extra(func)


class _Library(JITCodeLibrary):
    def add_ir_module(self, ir_module: Any) -> None:
        """The wrapper that unpacks Python's arguments is long, and runs once for a batch, so it is not optimised."""
        for function in ir_module.functions if ir_module.name == "wrapper" else ():
            if not function.is_declaration:
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        """A first round on each function, which only helps to prune the counting of references."""
        ll_module.data_layout = self._codegen._data_layout
        if ll_module.name != "wrapper" and _counts_references(ll_module):
            for function in (each for each in ll_module.functions if not each.is_declaration):
                passes, builder = self._codegen._function_pass_manager(opt=1)
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        rounds = [{"opt": 0, "cost": "cheap"}] if _counts_references(self._final_module) else []
        for options in (*rounds, {"opt": 2}):
            passes, builder = self._codegen._module_pass_manager(**options)
            passes.run(self._final_module, builder)


def _counts_references(module: Any) -> bool:
    return any(function.name in ("NRT_incref", "NRT_decref") for function in module.functions)


class _Part(_Library):
    """A function that only kernels call. It is optimised and made into machine code with them, and not alone too."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
