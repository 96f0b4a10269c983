FITTED = {
    "download": f"{DATA}/raw/{{name}}",
    "prepare": f"{DATA}/prepared/{{name}}.safetensors",
    "surrogate": f"{RESULTS}/surrogates/{{name}}.safetensors",
    "trial": f"{RESULTS}/trials/{{name}}.safetensors",
    "policy": f"{RESULTS}/runs/{{name}}.safetensors",
    "figure": f"{RESULTS}/alone/{{name}}.png",
}

for kind, pattern in FITTED.items():

    rule:
        name:
            kind
        input:
            inputs_of(pattern),
        output:
            pattern,
        log:
            f"{LOGS}/{kind}/{{name}}.log",
        benchmark:
            f"{LOGS}/{kind}/{{name}}.tsv"
        conda:
            "../../environment.yml"
        threads: 1
        params:
            **COMMON,
        shell:
            JOB
