"""Hybrid latency against corpus size."""

from matplotlib.figure import Figure


def plot(results, path):
    """`results` has the rows of the hybrid part for each size."""
    figure = Figure(figsize=(7, 4), layout="tight")
    axes = figure.subplots()
    rows = [row | {"size": size} for size, rows in results.items() for row in rows if row["filter keeps"] == "100.00%"]
    for engine in dict.fromkeys(row["engine"] for row in rows):
        sizes, medians, tails = zip(
            *[(row["size"], row["median ms"], row["p99 ms"]) for row in rows if row["engine"] == engine], strict=True
        )
        [line] = axes.loglog(sizes, medians, "o-", label=engine)
        axes.fill_between(sizes, medians, tails, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(xlabel="passages", ylabel="milliseconds", title="Hybrid query, vector given: median, shaded up to p99")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
