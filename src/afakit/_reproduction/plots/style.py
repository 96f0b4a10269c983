"""One name, colour and marker per method, in every figure."""

import io
import textwrap
import zlib
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

from afakit._files import replacing


class Look(NamedTuple):
    label: str
    colour: str  # from the colour-blind-safe sets of Okabe and Ito, and of Paul Tol
    marker: str


LOOKS = {
    "random": Look("Random order", "#999999", "x"),
    "static": Look("Fixed order", "#E69F00", "s"),
    "all_features": Look("All features", "#000000", "_"),
    "greedy": Look("Greedy", "#0072B2", "o"),
    "gsmrl": Look("GSMRL", "#D55E00", "D"),
    "gsmrl_set": Look("GSMRL, set transformer", "#882255", "P"),
    "gsmrl_untrained": Look("GSMRL before training", "#56B4E9", "d"),
    "greedy_stack": Look("Greedy, stacked predictor", "#332288", "h"),
    "greedy_large": Look("Greedy, full size", "#332288", "h"),
    "greedy_sampled": Look("Greedy, sampled utilities", "#6699CC", "h"),
    "forward": Look("Forward selection with trees", "#117733", "P"),
    "gdfs": Look("GDFS", "#AA4499", "X"),
    "static_control": Look("Fixed order, no network", "#DDAA33", "s"),
    "eddi": Look("EDDI", "#009E73", "^"),
    "jafa": Look("JAFA", "#CC79A7", "v"),
    "random_control": Look("Random order, no network", "#BBBBBB", "+"),
    "all_control": Look("All features, no network", "#666666", "_"),
    "gsmrl_scratch": Look("GSMRL from scratch", "#661100", "X"),
    "gsmrl_no_reward": Look("No intermediate reward", "#88CCEE", "<"),
    "gsmrl_no_side": Look("No side information", "#999933", ">"),
    "gsmrl_neither": Look("Neither", "#44AA99", "p"),
    "gsmrl_no_stop": Look("GSMRL with no stop action", "#AA4499", "H"),
    "ppo": Look("Model-free PPO", "#117733", "8"),
    "ppo_syn": Look("PPO+Syn", "#DDCC77", "*"),
    "random_batch": Look("Random batch", "#999999", "x"),
    "fixed_batch": Look("Best fixed batch", "#E69F00", "s"),
    "genex": Look("GENEX", "#004488", "*"),
    "genex_kmeans": Look("GENEX, k-means", "#44AA99", "^"),
    "genex_gaussians": Look("GENEX, Gaussian clusters", "#999933", "v"),
    "genex_one_bucket": Look("GENEX, one bucket", "#882255", "s"),
    "genex_no_generation": Look("GENEX, V empty", "#88CCEE", "o"),
    "genex_no_fallback": Look("GENEX, no fallback", "#CC6677", "d"),
    "genex_always": Look("GENEX, always falling back", "#117733", "P"),
    "ppo_embed": Look("PPO+Embed", "#CC6677", "P"),
}
SPARE_COLOURS = ("#332288", "#44AA99", "#999933", "#AA4499", "#117733")
SURROGATES = {
    "categorical_mixture": "categorical mixture",
    "image_mixture": "image mixture",
    "gaussian_mixture": "Gaussian mixture",
    "acflow": "ACFlow",
    "partial_vae": "partial VAE",
}
METRICS = {"accuracy": "Test accuracy", "f1": "Test F1", "rmse": "Test RMSE"}


def look(method: str) -> Look:
    spare = SPARE_COLOURS[zlib.crc32(method.encode()) % len(SPARE_COLOURS)]
    return LOOKS.get(method, Look(method, spare, "*"))


def label(method: str, surrogate: str) -> str:
    name = look(method).label
    return name if surrogate == "none" else f"{name} ({SURROGATES.get(surrogate, surrogate)})"


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.constrained_layout.use": True,
            "font.size": 9,
            "legend.frameon": False,
            "text.parse_math": False,  # a dollar sign in a name is text
        }
    )


def finish(figure: Figure, caption: str, path: Path) -> None:
    """Write the caption under the figure, and save it."""
    lines = textwrap.fill(caption, int(15.5 * figure.get_figwidth()))
    figure.supxlabel(lines, x=0.01, ha="left", fontsize=8, color="#444444")
    figure.savefig(drawn := io.BytesIO(), format="png", dpi=120)
    with replacing(path) as temporary:  # a palette makes the file a third of the size
        palette = (
            Image.open(drawn)
            .convert("RGB")
            .quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        )
        palette.save(temporary, "png")
