"""The page of every study. A block with nothing to show yields nothing, and nor does a section of them."""

from fedbench.report.papers import BlockList

TRAFFIC = {
    "kind": "table",
    "name": "traffic",
    "caption": "Traffic and virtual time over all rounds.",
    "roles": ["federated"],
    "columns": ["accuracy", "bytes_up", "bytes_down", "bytes_total", "round_trips", "time"],
}
TARGET = {
    "kind": "if_recorded",
    "metric": "accuracy",
    "blocks": [
        {
            "kind": "table",
            "name": "target",
            "caption": "What it took to reach the target.",
            "roles": ["federated"],
            "columns": ["accuracy", "reached", "rounds_to_target", "time_to_target", "bytes_to_target"],
        }
    ],
}
TIMINGS = {
    "kind": "table",
    "name": "timings",
    "caption": "Measured times of one run.",
    "columns": ["train_seconds", "train_cpu_seconds", "inference_ms_per_row"],
    "note": "Compare methods by CPU time: the last trainings get spare cores, which shortens their wall time. "
    "A training that came from the cache keeps the times of the run that made it.",
}
SIMULATED_COSTS: BlockList = [{"kind": "clock"}, TRAFFIC, TARGET, {"kind": "arrivals", "name": "arrivals"}, TIMINGS]
REAL_COSTS: BlockList = [
    TRAFFIC | {"caption": "Traffic over all rounds."},
    TIMINGS | {"note": "A time includes the network, and the wait for the slowest site."},
]
SECTIONS: dict[str, BlockList] = {
    "Summary": [
        {"kind": "short_of_rows"},
        {"kind": "unseen_attacks", "name": "unseen"},
        {"kind": "new_attacks", "name": "new_attacks"},
        {"kind": "variants", "name": "variants"},
        {"kind": "verdicts"},
        {"kind": "site_alarms", "name": "site_alarms"},
        {"kind": "simulation"},
        {"kind": "site_gains", "name": "site_gains"},
        {"kind": "site_rates", "name": "site_rates"},
        {"kind": "site_differences", "name": "site_differences"},
        {"kind": "sites", "name": "sites"},
        {"kind": "tuning_gain", "name": "tuning_gain"},
        {"kind": "gap"},
        {"kind": "failures"},
    ],
    "Tuning": [
        {"kind": "search_history", "name": "search_history"},
        {"kind": "search_scores", "name": "search_scores"},
        {"kind": "trials", "name": "trials"},
        {"kind": "budgets", "name": "budgets"},
    ],
    "Robustness": [{"kind": "robustness", "name": "robustness"}],
    "Sweep": [{"kind": "sweep", "name": "sweep"}],
    "Leaderboard": [
        {"kind": "leaderboard", "name": "leaderboard"},
        {"kind": "quality_by_bytes", "name": "quality_by_bytes"},
    ],
    "Privacy": [{"kind": "privacy_costs", "name": "privacy"}, {"kind": "by_epsilon", "name": "privacy"}],
    "Comparison": [
        {"kind": "main_table", "name": "comparison", "caption": "Results on test rows."},
        {"kind": "paired_tests", "name": "paired_tests"},
        {
            "kind": "table",
            "name": "original_rows",
            "caption": "Misses by the original rows: each test row counts as often as it came before collapsing.",
            "columns": ["original_miss_rate"],
            "note": "Collapsing duplicates left a class with few rows, so a few test rows can decide this rate.",
        },
        {"kind": "ranking", "name": "comparison", "metrics": ["accuracy", "macro_f1"]},
    ],
    "Hostile clients and doubtful labels": [
        {"kind": "hostile_clients", "name": "hostile_clients"},
        {"kind": "label_check", "name": "label_check"},
    ],
    "The paper's tables and figures": [{"kind": "paper"}],
    "Domains": [
        {
            "kind": "scope_table",
            "name": "domains",
            "caption": "Results on each domain's test rows.",
            "scopes": ["domain:"],
            "columns": ["balanced_accuracy", "macro_f1", "f1", "recall", "false_alarm_rate", "auc", "ece"],
        }
    ],
    "Thresholds": [{"kind": "thresholds", "name": "thresholds"}],
    "Membership": [
        {
            "kind": "table",
            "name": "membership",
            "caption": "How well a row's loss tells training rows from test rows.",
            "columns": ["membership_auc", "membership_tpr"],
            "note": "Guessing gives an AUC of 0.5 and finds 0.01 of members. This is one simple attack on the final "
            "model, so a low value proves no privacy. Test rows from a later time or another site raise both values.",
        }
    ],
    "Attribution": [
        {"kind": "attribution", "name": "attribution"},
        {"kind": "attribution_shift", "name": "attribution"},
    ],
    "Classes": [
        {"kind": "by_attack", "name": "attack_recall"},
        {"kind": "site_attacks", "name": "site_attacks"},
        {"kind": "by_class", "name": "class_f1", "metric": "f1"},
        {"kind": "by_class", "name": "class_recall", "metric": "recall", "folded": True},
        {"kind": "confusion", "name": "confusion"},
        {"kind": "roc", "name": "roc"},
    ],
    "Clients": [
        {"kind": "client_spread", "name": "client_spread", "metric": "accuracy"},
        {"kind": "by_client", "name": "client_accuracy", "metric": "accuracy"},
        {"kind": "class_mix", "name": "class_mix"},
        {
            "kind": "table",
            "name": "skew",
            "caption": "Skew: how far a client's training rows lie from everyone's, averaged over clients.",
            "columns": ["jsd", "label_jsd"],
            "note": "Jensen-Shannon divergence is 0 for equal distributions and 1 for disjoint ones.",
        },
    ],
    "Rounds": [
        {"kind": "curves", "name": "rounds", "metrics": ["accuracy", "log_loss"]},
        # A model without probabilities records only how it ranks rows.
        {"kind": "curves", "name": "rounds_auc", "metrics": ["auc", "loss"], "without": "accuracy"},
    ],
    "Traffic and time": [{"kind": "if_simulated", "blocks": SIMULATED_COSTS, "otherwise": REAL_COSTS}],
    "Data and settings": [{"kind": "provenance"}, {"kind": "preparation"}, {"kind": "settings"}],
}
# Above the list of sections: the answer, and any reason to doubt it.
OPENING: BlockList = [
    {"kind": "answer"},
    {"kind": "site_answer", "name": "site_answer"},
    {"kind": "cautions"},
    {"kind": "doubted_labels"},
    {"kind": "unreal_sites"},
    {"kind": "real_run"},
]
PAGE: BlockList = [
    *OPENING,
    *({"kind": "section", "title": title, "blocks": blocks} for title, blocks in SECTIONS.items()),
]
