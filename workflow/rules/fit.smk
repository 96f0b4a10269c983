rule surrogate:
    """Fit one surrogate. Many policies share it."""
    input:
        data=planned("surrogate", "data"),
    output:
        "results/{tier}/surrogates/{name}.safetensors",
    log:
        "logs/{tier}/surrogate/{name}.log",
    run:
        do_job(output, log, threads)


rule fill:
    """Fill the training rows' gaps, by surrogates that were fitted without those rows."""
    input:
        data=planned("fill", "data"),
    output:
        "data/{tier}/filled/{name}.safetensors",
    log:
        "logs/{tier}/fill/{name}.log",
    run:
        do_job(output, log, threads)


rule trial:
    """Train one sample of a search, and rate it on validation rows."""
    input:
        data=planned("trial", "data"),
        surrogate=planned("trial", "surrogate"),
    output:
        "results/{tier}/trials/{name}.safetensors",
    log:
        "logs/{tier}/trial/{name}.log",
    run:
        do_job(output, log, threads)


rule policy:
    """Train one policy, with the best trial's settings if there was a search."""
    input:
        data=planned("policy", "data"),
        surrogate=planned("policy", "surrogate"),
        trials=planned("policy", "trials"),
    output:
        "results/{tier}/policies/{name}.safetensors",
    log:
        "logs/{tier}/policy/{name}.log",
    run:
        do_job(output, log, threads)


rule score:
    """Tune a policy's stop on validation rows, and score it and its control. Pools any folds."""
    input:
        data=planned("score", "data"),
        surrogate=planned("score", "surrogate"),
        trials=planned("score", "trials"),
        policy=planned("score", "policy"),
    output:
        "results/{tier}/scores/{name}.xz",
    log:
        "logs/{tier}/score/{name}.log",
    priority: 1  # only scores can be kept from an unfinished run
    run:
        do_job(output, log, threads)


rule quality:
    """Measure one data set's surrogates beside a linear Gaussian model, on validation rows."""
    input:
        data=planned("quality", "data"),
        surrogate=planned("quality", "surrogate"),
    output:
        "results/{tier}/quality/{name}.xz",
    log:
        "logs/{tier}/quality/{name}.log",
    run:
        do_job(output, log, threads)
