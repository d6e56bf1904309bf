"""Tests the benchmarks with scripts in place of the tools and the peer."""

import argparse
import json
from xml.etree import ElementTree

import bench
import compile_targets
import counters
import jax.numpy as jnp
import numpy as np
import peer
import programs
import pytest
from check import find_fault
from gpu import Gpu
from jax import lax
from report import COMPILE_TIME, OURS, PEER, PEER_DETERMINISTIC, TEMPORARIES, Results
from workloads import Arg

HLO_OPT = """echo '{"compile_seconds": 0.5, "launch_sites": 3, "temp_bytes": 0,\
 "max_registers": 40, "min_occupancy": 0.75}'"""
HLO_RUN = """
for word; do case $word in --output_dir=*) out=${word#*=};; esac; done
mkdir -p "$out"; echo BITS > "$out/0.npy"
echo '{"seconds": 0.001234, "graph_launches": 1, "node_updates": 0}'"""
PEER_PYTHON = """case $2 in
compile) echo '{"compile_seconds": 2, "launch_sites": 6, "temp_bytes": 0}';;
roofs) echo '{"bytes_per_second": 1e9, "flops_per_second": {"float32": 1e12}}';;
run) echo '{"seconds": 0.002468, "same_bits": false, "difference": 1e-7}';;
sweep) for s in 0.0005 0.002 0.004 0.008; do echo '{"seconds": '$s', "same_bits": false}'; done;;
esac"""


@pytest.fixture
def run_bench(tmp_path, monkeypatch, capsys):
    """Returns a function that gives the exit status, the tables and the JSON."""

    def run(gpu, *words, workload="softmax", **replaced):
        scripts = {"opt": HLO_OPT, "run": HLO_RUN, "python": PEER_PYTHON} | replaced
        for name, script in scripts.items():
            (tmp_path / f"hlo-{name}").write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / f"hlo-{name}").chmod(0o755)
        monkeypatch.setattr(bench, "find_gpu", lambda: gpu)
        places = [f"--tools={tmp_path}", f"--out={tmp_path}", f"--peer={tmp_path}/hlo-python"]
        status = bench.main([workload, "--test-size", *places, *words])
        tables = " ".join(capsys.readouterr().out.split())
        return status, tables, json.loads((tmp_path / "results.json").read_text())

    return run


def test_without_a_gpu_it_only_compiles(run_bench, tmp_path):
    status, tables, saved = run_bench(None)
    assert status == 0
    assert "softmax | 0.50 2.00 2.00 | 3 6 6 | 0.0 0.0 0.0 | 40 75%" in tables
    assert "against xla_gpu | 4.00x 4.00x" in tables
    assert list(saved["workloads"]["softmax"]) == ["compile"]
    assert "softmax" in ElementTree.parse(tmp_path / "results.svg").getroot().itertext()


def test_a_gpu_adds_run_times_and_the_roofline(run_bench):
    status, tables, _ = run_bench(Gpu("H100", simulated=False))
    assert status == 0
    # 67 x 1000 floats in and out take 0.536 ms at 1 GB/s.
    assert "softmax | 1.234 2.468 2.468 | 43.4% memory | yes NO NO | 1 0 | 1e-07" in tables


def test_a_simulated_gpu_gives_no_times(run_bench, tmp_path):
    status, tables, saved = run_bench(Gpu("H100", simulated=True))
    assert status == 0
    assert saved["workloads"]["softmax"]["run"] == {
        OURS: {"graph_launches": 1, "node_updates": 0, "same_bits": True}
    }
    assert "Run time" not in tables + (tmp_path / "results.svg").read_text()


def test_results_that_vary_are_a_failure(run_bench):
    status, _, saved = run_bench(Gpu("H100", False), run=HLO_RUN.replace("BITS", "$$"))
    assert status == 1
    assert saved["workloads"]["softmax"]["run"][OURS]["same_bits"] is False


def test_goes_on_when_the_peer_or_a_tool_fails(run_bench):
    status, tables, _ = run_bench(None, python="echo broken >&2; exit 3")
    assert status == 0
    assert "OpenXLA failed on softmax: exit 3: broken" in tables
    status, tables, _ = run_bench(None, opt="echo nonsense")
    assert status == 1
    assert "softmax | failed 2.00 2.00" in tables


def test_appends_only_to_results_of_the_same_machine(run_bench):
    run_bench(Gpu("H100", False), "--only=compile")
    _, _, saved = run_bench(Gpu("H100", False), "--only=run", "--append")
    assert list(saved["workloads"]["softmax"]) == ["compile", "run"]
    with pytest.raises(SystemExit, match="another machine"):
        run_bench(Gpu("H200", False), "--append")


def test_a_scatter_is_swept_and_held_to_its_targets(run_bench):
    status, tables, saved = run_bench(Gpu("H100", False), workload="segment_sum")
    assert status == 0
    assert "segment_sum | equal | 1.234 8.000 8.000 | yes NO NO" in tables
    assert "uniform | at most 1.5 x OpenXLA | 2.47 | MISSED" in tables
    assert "equal | at most 0.2 x OpenXLA det. | 0.15 | met" in tables
    assert saved["workloads"]["segment_sum"]["run_sorted"][PEER]["seconds"] == 0.002


def test_a_sort_is_timed_beside_cub(run_bench, tmp_path):
    (tmp_path / "cub-bench").write_text(
        '#!/bin/sh\n[ "$*" = "keys 1 70001 6 3" ] && echo \'{"seconds": 0.001}\'\n'
    )
    (tmp_path / "cub-bench").chmod(0o755)
    _, tables, _ = run_bench(Gpu("H100", False), workload="sort_long")
    assert "sort_long | 1.234 2.468 2.468 1.000 |" in tables
    assert "at most 1.25 x CUB | 1.23 | met" in tables


@pytest.mark.parametrize("gpu", [None, Gpu("H100", simulated=True)])
def test_without_a_real_gpu_no_target_is_met(run_bench, gpu):
    _, tables, _ = run_bench(gpu, workload="top_k")
    assert "at most 0.5 x OpenXLA | - | not measured" in tables


# cuBLASLt takes 100 us, if LIBRARY says that it ran, and the generated kernel 160.
PROFILE = """
for word; do case $word in --dump_to=*) dumps=${word#*=};; *=always) always=1;; esac; done
echo 'lowering_config="LIBRARY"' > "$dumps/0000_m.optimized.hlo"
[ "$always" ] && echo "  100.0   total" || echo "  160.0   total"
"""


def test_a_product_is_held_against_cublaslt(run_bench):
    gpu, case = Gpu("H100", False), "gemm_square_f16_tn"
    status, tables, saved = run_bench(gpu, workload=case, run=PROFILE.replace("LIBRARY", "library"))
    assert status == 0
    assert f"{case} | 0.160 0.100 | 0.00328 0.00524" in tables
    assert "at most 1.67 x cuBLASLt | 1.60 | met" in tables
    assert (list(saved["cases"]), saved["workloads"]) == ([case], {})


def test_a_library_that_did_not_run_meets_no_target(run_bench):
    _, tables, _ = run_bench(Gpu("H100", False), workload="gemm_deep_bf16_nn", run=PROFILE)
    assert "cuBLASLt failed on gemm_deep_bf16_nn: the library is missing" in tables
    assert "at most 1.67 x cuBLASLt | - | not measured" in tables


def test_attention_is_held_against_openxla(run_bench):
    clock = """echo '{"seconds": 0.001234}'"""
    _, tables, _ = run_bench(Gpu("H100", False), workload="attention_grouped", run=clock)
    assert "attention_grouped | 1.234 1.234 2.468 |" in tables
    assert "at most 0.333 x OpenXLA | 0.50 | MISSED" in tables
    _, tables, _ = run_bench(None, "--host", workload="attention_grouped", run=clock)
    assert "attention_grouped | 1.234 1.234 |" in tables
    assert "at most 0.333 x OpenXLA | - | not measured" in tables


def test_each_distribution_stays_in_range_and_has_its_shape():
    specs = (Arg((3, 1000), np.int32, bound=50),)
    drawn = {d: programs.draw_arguments(specs, d)[0] for d in programs.DISTRIBUTIONS}
    assert all(x.dtype == np.int32 and 0 <= x.min() <= x.max() < 50 for x in drawn.values())
    assert (np.diff(drawn["sorted"]) >= 0).all()
    busiest = {d: np.bincount(x.ravel()).max() / x.size for d, x in drawn.items()}
    assert 4 * busiest["uniform"] < busiest["zipf"] < busiest["equal"] == 1


def test_counters_are_held_to_their_bounds(tmp_path, capsys):
    line = '{"bytes_moved": BYTES, "instructions": 900, "busiest_block_instructions": 9}'
    for moved, status, verdict in [(2**21, 0, "1.00 1.05 met"), (2**22, 1, "2.00 1.05 MISSED")]:
        script = f"echo '{line.replace('BYTES', str(moved))}' >> $XLA_GPU_SIM_COUNTERS"
        (tmp_path / "hlo-run").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "hlo-run").chmod(0o755)
        assert counters.main(["argmax_long_rows", f"--tools={tmp_path}"]) == status
        assert verdict in " ".join(capsys.readouterr().out.split())


def test_picks_by_name_or_family():
    families = {"a": "x", "b": "y", "c": "y", "d": "z"}
    assert programs.pick(["y", "a"], families) == ["a", "b", "c"]
    with pytest.raises(SystemExit, match="unknown program or family: e"):
        programs.pick(["a", "e"], families)


def test_means_leave_out_what_any_system_failed_and_survive_zeros():
    def row(ours, theirs):
        return {"compile": {OURS: ours, PEER: theirs}}

    def figures(size):
        return {"compile_seconds": size, "temp_bytes": 2**20 * size * (size > 2)}

    results = Results("full", 1, None, False)
    results.workloads = {
        "a": row(figures(1), figures(2)),
        "b": row(figures(4), figures(32)),
        "c": row(figures(1000), {"error": "no"}),
    }
    assert results.means(COMPILE_TIME, "abc") == pytest.approx({OURS: 2, PEER: 8})
    assert results.means(TEMPORARIES, "abc") == pytest.approx({OURS: 2, PEER: 32**0.5})


def test_compile_figures_are_held_to_their_bounds():
    def figures(seconds, sites, mib):
        return {"compile_seconds": seconds, "launch_sites": sites, "temp_bytes": mib << 20}

    results = Results("full", 1, None, False)
    results.workloads = {
        "softmax": {"compile": {OURS: figures(3, 1, 40), PEER_DETERMINISTIC: figures(2, 1, 8)}},
        "convnet_grad": {"compile": {OURS: figures(1, 121, 2)}},
        "lexsort": {"compile": {OURS: {"error": "no"}}},
    }
    table = " ".join(compile_targets.table(results, list(results.workloads)).split())
    assert "time over OpenXLA det.'s, softmax | 1.5 | 1 | MISSED" in table
    assert "MiB beyond OpenXLA det.'s, softmax | 32 | 33 | met" in table
    assert "Launch sites, convnet_grad | 121 | 120 | MISSED" in table
    assert "lexsort | - | 192 | not measured" in table
    assert "geometric mean" not in table


def test_work_counts_each_step_of_a_scan_and_no_unused_argument():
    def program(x, w, unused, image, kernel):
        y = lax.scan(lambda x, _: (x @ w, None), x, length=5)[0]
        return y, lax.conv(image, kernel, (1, 1), "VALID")

    shapes = [(2, 3), (3, 3), (100,), (1, 2, 4, 4), (5, 2, 3, 3)]
    work = programs.count_work(program, tuple(map(jnp.zeros, shapes)))
    assert work.bytes == 4 * (6 + 9 + 32 + 90 + 6 + 20)
    assert work.flops == {"float32": 5 * 2 * 2 * 3 * 3 + 2 * 20 * 18}


def test_the_peer_compares_its_results_with_ours(tmp_path):
    np.save(tmp_path / "0.npy", np.zeros((67, 1000), np.float32))
    flags = argparse.Namespace(test_size=True, repeat=2, samples=3, compare=tmp_path)
    figures = peer.run_workload("softmax", flags, {})
    assert (figures["same_bits"], len(figures["samples"]), figures["difference"]) == (True, 3, 1)


@pytest.mark.parametrize(
    ("got", "again", "tolerance", "fault"),
    [
        ([1, np.nan], [1, np.nan], 0, None),
        ([1.01, np.nan], [1.01, np.nan], 0.1, None),
        ([1.01, np.nan], [1.01, np.nan], 0, "element 0"),
        ([1.01, np.nan], [1.01, np.nan], 1e-3, "has error"),
        ([np.nan, np.nan], [np.nan, np.nan], 0.1, "has error"),
        ([1, 0], [1, 0], 0.1, "element 1"),
        ([1, np.nan], [1.01, np.nan], 0.1, "between two runs"),
        ([1], [1], 0.1, "want float32(2,)"),
    ],
)
def test_the_checker_finds_each_kind_of_fault(got, again, tolerance, fault):
    found = find_fault(*([np.float32(x)] for x in (got, again, [1, np.nan])), tolerance)
    assert found is None if fault is None else fault in found
