"""What redaction leaks and harms, and its speed and memory, beside Presidio.

    redaction.py --data DIR [--split dev] [--presidio PYTHON]

PYTHON has presidio-analyzer and spaCy's en_core_web_lg. Presidio runs with its defaults and all
its entity types, in batches. Every run is a fresh process, timed in CPU seconds.
"""

import gzip
import json
import random
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

CORPORA = (
    "abcd", "abcd-swapped", "abcd-swapped-lower", "presidio-synth", "banking77", "hint3-curekart",
    "hint3-sofmattress", "massive-pl", "mtod-es",
)  # fmt: skip
PERSONAL_SLOTS = {"massive-pl": {"person": "name"}}
"""Corpora whose slots stand in for marked personal data."""
# Model-written, from cultures that the training lists have little of. Those they have are dropped.
GIVEN = """
Keolani Kahiau Mahealani Tevita Sefina Lupeolo Ngaire Wiremu Hinewai Tamatea Nizhoni Ahiga Chenoa
Tsehay Yordanos Gebrehiwot Meseret Abdirashid Hodan Ifrah Warsame Tsitsi Tendai Rutendo Farai Naledi
Refilwe Kagiso Ndeye Ousseynou Aissatou Fanirisoa Tahiry Batbayar Oyunaa Enkhjin Tenzin Dolkar
Lobsang Aigerim Nurlan Zhanibek Gulnoza Thiruvengadam Meenakumari Sivagami Kuldeepak Harsimran
Lalremsiami Imtinaro Sopheak Chanthavy Bounmy Thiha Khaing Tswjfwm Paj Iratxe Eneko Garazi Myfanwy
Iestyn Gwenllian Eilidh Ruaridh Ylberina Shkelzen Xochitl Citlalli Yaretzi Amaru Sayani Nuliajuk
Siqiniq Rojhat Zarmina Spozhmai Farangis Yevgenia Tzipporah Shraga Tiziri Massinissa Dagnachew
""".split()  # noqa: SIM905
FAMILY = """
Kealoha Kahananui Fonoti Tuiasosopo Taufaao Ngatai Paraone Yazzie Tsosie Begaye Woldemariam Tesfaye
Gebreselassie Dirie Samatar Chikwanha Mutasa Mokoena Ramotswa Diagne Ndiaye Ouedraogo Rakotomalala
Andrianjafy Ganbold Tserendorj Wangchuk Phuntsok Zhaksybekov Sadyrbaeva Balasubramaniam Chidambaram
Kunjappan Dhaliwal Hmar Longkumer Sovannarith Phommachanh Vongsavath Htun Xiong Moua Etxeberria
Goikoetxea Zubizarreta Prydderch Cadwaladr MacFhionghuin Krasniqi Gjokaj Quispe Mamani Huanca
Tlapanco Ittinuar Barzani Achakzai Rahimzoda Tsiklauri Abulafia Zilberstein Amazigh Azzopardi
Xuereb Oyelaran Nkurunziza Habyarimana Ssemwogerere Tshisekedi Kaunda Wickremasinghe Dimaculangan
""".split()  # noqa: SIM905


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write(rows, path):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def swapped(rows, split, lower):
    """Each dialogue's personas get other names, in every turn. Dev and test share none."""
    from slotsmith.taggers.personal.training.lists import known_names

    given, family = (
        [name for name in names[split == "test" :: 2] if name.lower() not in known_names()]
        for names in (GIVEN, FAMILY)
    )
    pools = {}
    for row in rows:
        for span in row.get("personal") or []:
            words = row["text"][span["start"] : span["end"]].lower().split()
            if span["kind"] == "name" and len(words) == 2:
                pools |= dict(zip(words, (given, family), strict=True))
    pattern = re.compile(rf"\b({'|'.join(pools)})\b", re.IGNORECASE)
    for row in rows:

        def other(match, dialogue=row["dialogue_id"]):
            name = random.Random(dialogue + match[0].lower()).choice(pools[match[0].lower()])
            return name.lower() if match[0].islower() else name

        text = row["text"]
        personal = [
            span | {edge: len(pattern.sub(other, text[: span[edge]])) for edge in ("start", "end")}
            for span in row.get("personal") or []
        ]
        text = pattern.sub(other, text)
        yield row | {"text": text.lower() if lower else text, "personal": personal}


def gold_of(data, name, split):
    corpus = name.partition("-swapped")[0]
    rows = read(data / corpus / f"{split}.jsonl.gz")
    if corpus != name:
        return list(swapped(rows, split, name.endswith("lower")))
    kinds = PERSONAL_SLOTS.get(name, {})
    for row in rows if kinds else ():
        row["personal"] = [
            s | {"kind": kinds[s["slot"]]} for s in row["spans"] if s["slot"] in kinds
        ]
    return rows


def with_slotsmith():
    from slotsmith.corpus.records import Turn
    from slotsmith.pipeline.redaction import redactor_for

    def redact(rows):
        turns = (Turn(row["dialogue_id"], row["turn"], row["speaker"], row["text"]) for row in rows)
        return (turn.text for turn in redactor_for().redact_turns(turns))

    return redact


def with_presidio():
    import tldextract
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

    # Its e-mail recogniser would fetch the list of public suffixes.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    engine = BatchAnalyzerEngine(AnalyzerEngine())

    def redact(rows):
        texts = [row["text"] for row in rows]
        for text, finds in zip(texts, engine.analyze_iterator(texts, "en", 256), strict=True):
            hidden = {at for find in finds for at in range(find.start, find.end)}
            yield "".join(" " if at in hidden else letter for at, letter in enumerate(text))

    return redact


def step(system, source, target):
    """Prints the seconds that loading and redacting took, and the peak megabytes."""
    redact = {"slotsmith": with_slotsmith, "presidio": with_presidio}[system]()
    list(redact([{"dialogue_id": "", "turn": 0, "speaker": "user", "text": "I am a@b.org"}]))
    loaded = time.process_time()
    with open(source, encoding="utf-8") as lines, open(target, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(text) + "\n" for text in redact(map(json.loads, lines)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(json.dumps([loaded, time.process_time() - loaded, peak]))


def main():
    from corpora import arguments, scorer, table

    parser = arguments(__doc__.splitlines()[0], CORPORA)
    parser.add_argument("--presidio", metavar="PYTHON")
    parser.add_argument("--copies", type=int, default=1, help="repeat each corpus, to see memory")
    args = parser.parse_args()
    systems = {"slotsmith": sys.executable} | ({"presidio": args.presidio} if args.presidio else {})
    rows = []
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "source.jsonl"), Path(folder, "target.jsonl")
        for name in args.corpora:
            gold = gold_of(args.data, name, args.split)
            write(gold * args.copies, source)
            for system, python in systems.items():
                command = [python, __file__, "step", system, source, target]
                loading, seconds, peak = json.loads(subprocess.check_output(command))
                shown = [
                    row | {"text": text} for row, text in zip(gold, read(target), strict=False)
                ]
                scores = scorer(args.data)["score_redacted"](gold, shown)
                kept, share = f"{scores.pop('words_kept'):.4f}", scores.pop("masked", None)
                kinds = ", ".join(f"{k[7:]} {v:.2f}" for k, v in scores.items() if v < 1)
                speed = f"{len(gold) * args.copies / seconds:,.0f}"
                rows.append([name, system, share, kept, speed, f"{loading:.1f}", peak, kinds])
    header = "corpus", "system", "masked", "words kept", "turns a second", "start, s", "peak MB"
    print(table(rows, [*header, "kinds that leak"]))


if __name__ == "__main__":
    step(*sys.argv[2:]) if sys.argv[1:2] == ["step"] else main()
