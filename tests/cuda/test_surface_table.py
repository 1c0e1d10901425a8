import pytest

from culint.cuda import overloads, surface
from culint.cuda.configs import DEVICE, HOST, NVCC, OF_TARGET, OF_TOOLKIT, of_toolkits
from culint.cuda.surface_availability import parse_availability
from culint.cuda.toolkits import Target, Version
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.surface_table.declarations import Declarations
from tools.surface_table.tabulate import spell


def has(configs, toolkit, target):
    return bool(configs & OF_TOOLKIT[Version.parse(toolkit)] & (OF_TARGET[Target(target)] if target else HOST))


def test_an_availability_is_ranges_of_toolkits_and_of_targets():
    configs = parse_availability("..12.1 host sm_80..; 12.4..12.6 ..sm_62; 13.0")
    assert [has(configs, "11.0", target) for target in (None, 75, 80)] == [True, False, True]
    assert [has(configs, "12.5", target) for target in (None, 62, 70)] == [False, True, False]
    assert [has(configs, toolkit, 75) for toolkit in ("12.2", "13.0", "13.1")] == [False, True, False]


@pytest.mark.parametrize(
    "kind", ["names", "headers", "overloads", "prototypes", "fields", "fragments", "attributes", "emitted"]
)
def test_every_entry_is_spelled_back_to_the_same_configurations(kind):
    measured = of_toolkits(PACKAGED_TOOLKITS) & NVCC
    sets = {configs & measured for owner in surface.owners(kind) for configs in surface.entries(kind, owner).values()}
    assert sets
    assert all(parse_availability(spell(configs)) & measured == configs for configs in sets)


def test_stated_facts_only_add_to_the_toolkits_before_the_packaged_ones():
    measured = of_toolkits(PACKAGED_TOOLKITS) & DEVICE
    for part in surface.stated():
        for groups in (*part.tables.get("names", {}).values(), *part.tables.get("headers", {}).values()):
            assert all(not measured & ~parse_availability(availability) for availability in groups), part.source


def test_stated_and_measured_facts_combine():
    configs = overloads.of_call("__hmax", ("__half", "__half")).accepted
    cases = [("10.2", 75), ("11.6", 75), ("11.6", 80), ("11.7", 75)]
    assert [has(configs, *case) for case in cases] == [False, False, True, True]


def test_the_scanner_reads_what_headers_declare():
    declared = Declarations(
        """
        #define open open_v2
        #define GONE 1
        #undef GONE
        extern "C" { int __attribute__((cold)) open_v2(const half* in, unsigned int n = 0); }
        typedef struct Props_st { int rate, ids[2]; union { int a; }; struct { int hidden; } inner; } Props;
        namespace lib { inline namespace v1 {
          enum Mode { fast = 1, slow };
          template <class T> struct Same : Base<is(T), int{1}> { void member(); };
          template <class T> void twice(T x) { int local; }
          using Alias = int;
        } }
        namespace other { using namespace lib; }
        """
    )
    in_lib = {"Mode", "fast", "slow", "Same", "twice", "Alias"}
    qualified = {f"{namespace}::{name}" for namespace in ("lib", "other") for name in in_lib}
    assert declared.names == {"open", "open_v2", "Props_st", "Props", *qualified}
    assert declared.signatures["open"] == {"__half*", "__half*, unsigned"}
    assert declared.fields["Props"] == {"rate", "ids", "a", "inner"}
