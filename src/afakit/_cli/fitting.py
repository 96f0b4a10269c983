"""``afakit fit``."""

from pathlib import Path

from afakit._cli.options import Training
from afakit._cli.outputs import check_output, is_model
from afakit._cli.terminal import progress_bar, tell
from afakit._cli.training import read_and_describe


def fit_file(command: Training, out: Path) -> None:
    check_output(out, "a saved model", is_model, command.data, command.costs)
    model, table, layout, data = read_and_describe(command)
    target_name = table.targets[0] if len(table.targets) == 1 else None
    del table  # the file's cells take far more memory than the prepared rows
    with progress_bar("Training"):
        fitted = model._train(layout, data, model._draw_seed())
    model._adopt(fitted, has_feature_names=True, target_name=target_name)
    model.save(out)

    from afakit._reports.promises import about_the_model

    stop = f"alpha {model.alpha_:.3g}"
    if command.mean_budget is not None:
        stop = f"mean spend {fitted.validation[fitted.method]['cost']:.4g} on validation rows"
    for sentence in about_the_model(layout, model._promise()):
        tell(sentence)
    tell(f"Saved {out}: method {model.method_}, {stop}, budgets up to {model.max_budget_:g}.")
