"""``afakit fit``."""

from pathlib import Path

from afakit._cli.options import Training
from afakit._cli.output import check_model_output, progress_bar, tell
from afakit._cli.training import read_and_describe


def fit_file(command: Training, out: Path) -> None:
    check_model_output(out, command.data, command.costs)
    model, table, schema, data = read_and_describe(command)
    del table  # the file's cells take far more memory than the prepared rows
    with progress_bar("Training"):
        fitted = model._train(schema, data, model._draw_seed())
    model._adopt(fitted, has_feature_names=True)
    model.save(out)

    from afakit._reports.wording import about_the_model, amount, short  # these need torch

    stop = f"alpha {model.alpha_:.3g}"
    if command.mean_budget is not None:
        spend = fitted.validation[fitted.policy.name]["cost"]
        stop = f"mean spend {short(spend)} on validation rows"
    for sentence in about_the_model(fitted):
        tell(sentence)
    most = amount(model.max_budget_)
    tell(f"Saved {out}: method {model.method_}, {stop}, budgets up to {most}.")
