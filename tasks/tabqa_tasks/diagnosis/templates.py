"""The question templates, training counts and splits of BioTabQA.

From Luo, Saxena, Mishra, Parmar and Baral, "BioTABQA: Instruction Learning for Biomedical Table
Question Answering", CLEF 2022 (CC BY 4.0).
"""

TEMPLATES = {
    "1": ("I have {a}, what disease do I have?", 667),
    "2": ("I have {a} and {x}, what is my diagnosis?", 3023),
    "3": ("I have {a} and {b}, what is wrong with me?", 3082),
    "4": ("I have {x} and {y}, what disease do you think I have?", 3170),
    "5": ("I have {a} and {b} but not {n}, what is my potential diagnosis?", 47561),
    "6": ("A patient is showing {a}, {b} and {c}, what could be causing this?", 10991),
    "7": ("A patient is exhibiting {a} and {x}, diagnose her", 3082),
    "8": ("What disease can cause {a} and {b}?", 3082),
    "9": ("What disease causes {a}, {b} and {x}?", 10324),
    "10": ("If my friend has {a} and {b}, then what is his potential diagnosis?", 3082),
    "11": ("The patient has {a}, {b} and {c}, what disease can cause these symptoms?", 10991),
    "12": ("Which disease is associated with {a} and {b}?", 3082),
    "13": ("A patient is complaining about {a}, {b} and {c}, diagnose him.", 10991),
    "14": ("What disease is responsible for {a}, {b} and {c}?", 10991),
    "15": ("I am experiencing {a}, what is wrong with me?", 667),
    "16": ("Why am I experiencing {a} and {b}?", 3082),
    "17": ("I have {a}, {b} and {c}, why is this happening?", 10991),
    "18": (
        "A patient is showing {a} and {b}, what illness is associated with these symptoms?",
        3082,
    ),
    "19": ("I have {a}, and {b}, what disease may I have?", 3082),
    "20": ("I have {a} and {b}, what possible disease could I have?", 3082),
    "21": ("What is causing my {a}?", 667),
    "22": ("I have {a}, {b}, {c} but no {n}, what is causing this?", 14639),
}

CROSS_TASKS = {
    "1": ("1", "4", "7", "15", "21"),
    "2": ("8", "9", "11", "12", "14"),
    "3": ("1", "3", "15", "16", "17"),
}
