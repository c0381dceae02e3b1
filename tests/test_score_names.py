import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from score_audio.errors import ScoreAudioError
from score_audio.score.corrections import correct_instruments
from score_audio.score.identify import Clues, identify
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Part, Score
from score_audio.score.names import find_part, part_names

PRINTED = {
    "violin": "Violino I.|1st Violins|Violons|Vln1|Violinen II|Violino piccolo|Viol. II|V. I|Solovioline",
    "viola": "Vle.|Bratschen|Viole|Altos|Vla. 2",
    "cello": "Violoncelli|Vc.|Violoncelles|'Cello|Violoncello e Basso|Vlles",
    "double-bass": "Contrabassi|Kontrabässe|Contrebasses|Double Bass|Cb.|Bassi|C.B.|Db.",
    "flute": "Flöten|Flauti|Grandes Flûtes|Fl. 1|Flute 2 / Piccolo",
    "piccolo": "Flauto piccolo|Kleine Flöte|Petite flûte|Ottavino|Kl. Flöte|Kl. Fl.|Ptes Flûtes|Fl. picc.",
    "oboe": "Hautbois|Oboi|Hoboen|Oboe d'amore",
    "english-horn": "Cor anglais|Corno inglese|Englischhorn|English Horn|Cor. Ing.|Cor Angl.|E.H.",
    "clarinet": "Clarinet in B^b|Klarinetten in B|Clarinetti in La|Cl. B|Kl. in A",
    "bass-clarinet": "Bassklarinette|Clarinette basse|A Bass Clarinet|B. Cl.|Cl. basse|Clar. basso|Bassklar.",
    "bassoon": "Fagotti|Bassons|Fg.",
    "contrabassoon": "Kontrafagott|Controfagotto|Contrebasson|Double Bassoon|Kontrafag.",
    "saxophone": "Alto Sax|Tenorsaxophon",
    "horn": "Corni in Fa|Hörner in Es|Cors|B♭ (basso) Horn 3",
    "trumpet": "Trombe|Trompettes|Piccolo Trumpet|2 Tr. in C",
    "trombone": "Tromboni|Bassposaune|Bass Trombone|Alto Trombone",
    "timpani": "Pauken|Timbales",
    "percussion": "Bass Drum|Gran Cassa",
    "unknown": "Bass Guitar|Viola da gamba|Flauto dolce|Basset Horn|Flugelhorn|Theremin|Bass Viol|Kl. Tr.",
}


@pytest.mark.parametrize("instrument", PRINTED)
def test_a_printed_name_is_enough_in_four_languages(instrument):
    labels = PRINTED[instrument].split("|")
    assert {label: identify([Clues(label)])[0][0] for label in labels} == dict.fromkeys(labels, instrument)


@pytest.mark.parametrize(
    ("clues", "instrument"),
    [
        (Clues("Violin", "ARIA Player", "keyboard.piano", 1), "violin"),
        (Clues("Скрипка", "ARIA Player", "strings.violin", 1), "violin"),
        (Clues("Solo", sound="wind.flutes.flute.piccolo"), "piccolo"),
        (Clues("Solo", sound="keyboard.celesta", program=1), "unknown"),
        (Clues("Violone e Organo", sound="strings.cello"), "cello"),
        (Clues("Continuo", "Cembalo"), "harpsichord"),
        (Clues("Flute 3", sound="wind.flutes.flute.piccolo"), "piccolo"),
        (Clues("Bass Clarinet", sound="wind.reed.clarinet"), "bass-clarinet"),
        (Clues("Viol 1", sound="strings.viol.treble"), "unknown"),
        (Clues("Trb.", program=57), "trumpet"),
        (Clues("Track 3", program=72), "clarinet"),
        (Clues("Bass", program=53), "voice"),
        (Clues("Bass", program=34), "unknown"),
        (Clues("Soprano", program=1), "voice"),
        (Clues("Voice 1", program=74), "flute"),
    ],
)
def test_the_sound_and_the_program_settle_what_the_name_leaves_open(clues, instrument):
    assert identify([clues])[0][0] == instrument


def test_alto_and_bass_are_singers_only_among_singers():
    def beside(label):
        return [name for name, _ in identify([Clues("Alto"), Clues("Bass"), Clues(label)])[:2]]

    assert beside("Soprano") == ["voice", "voice"]
    assert beside("Tenor Trombone") == ["viola", "double-bass"]


def test_strings_are_sections_in_an_orchestra_and_soloists_in_a_quartet():
    def sections(*labels):
        return [label for label, (_, many) in zip(labels, identify(list(map(Clues, labels))), strict=True) if many]

    strings = ["Violin 1", "Violin 2", "Viola", "Cello"]
    assert sections(*strings) == []
    assert sections("Violini", "Flutes", "Cello") == ["Violini"]
    assert sections("Flute", "Oboe", "Bassoon", "Horn 1", "Horn 2", "Solo Violin", *strings) == strings


def test_part_names_are_plain_and_stay_apart():
    names = {"B♭ Horn 1": "bb-horn-1", "../Viola\n": "viola", "Скрипка I": "скрипка-i", "बाँसुरी": "बाँसुरी", "?": "part"}
    assert part_names(list(names)) == list(names.values())
    assert part_names(["Residual", "AUX", "com1"]) == ["residual-part", "aux-part", "com1-part"]
    assert part_names(["Horn", "horn"]) == ["horn-1", "horn-2"]
    assert part_names(["Horn", "Horn 1", "Horn"]) == ["horn-part-1", "horn-1", "horn-part-2"]


def score_of(labels):
    parts = (Part(name, label, "violin", ()) for name, label in zip(part_names(labels), labels, strict=True))
    return Score("", tuple(parts), (), ())


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a 1", "a part", "a part 1", "nul", "ß", "ss", "é" * 300])))
def test_any_labels_give_distinct_safe_names_that_find_their_parts(labels):
    score = score_of(labels)
    assert len({part.name.casefold() for part in score.parts}) == len(labels)
    for part in score.parts:
        assert 0 < len(part.name.encode()) < 140 and not re.search(r'[\x00-\x20<>:"/\\|?*.=]', part.name)
        assert find_part(score, part.name) is part


def test_a_part_may_be_typed_as_printed():
    score = score_of(["Flöte", "B♭ Horn 1", "Residual"])
    typed = ["FLÖTE", "flote", "b♭ horn 1", " Bb Horn 1", "residual"]
    assert [find_part(score, text).name for text in typed] == ["flöte"] * 2 + ["bb-horn-1"] * 2 + ["residual-part"]


def test_a_players_number_may_be_typed_in_either_numerals():
    score = score_of(["Violin I", "Violin II", "Horn 2"])
    assert [find_part(score, text).name for text in ("violin-2", "Horn II")] == ["violin-ii", "horn-2"]


def test_a_part_may_be_typed_as_its_instrument():
    score = Score("", (Part("violoncello", "Violoncello", "cello", ()), Part("corno", "Corno", "horn", ())), (), ())
    assert find_part(score, "Cello").name == "violoncello"


def test_an_unknown_or_ambiguous_part_is_refused_with_the_choices():
    with pytest.raises(ScoreAudioError, match=r"^no part 'violas'; this score has violin-1, violin-2, viola, cello$"):
        find_part(score_of(["Violin 1", "Violin 2", "Viola", "Cello"]), "violas")
    with pytest.raises(ScoreAudioError, match=r"several parts are called 'Horn'; choose from horn-1, horn-2$"):
        find_part(score_of(["Horn", "Horn", "Tuba"]), "Horn")


@pytest.mark.parametrize(
    ("typed", "instrument", "section"),
    [
        ("B♭ HORN 1=viola", "viola", False),
        (" bb-horn-1 = Bratschen", "viola", True),
        ("bb horn 1=Corni in Fa", "horn", False),
        ("bb horn 1=cor anglais", "english-horn", False),
        ("bb horn 1=Harfe", "harp", False),
        ("bb horn 1=soprano", "voice", False),
        ("bb horn 1=guitar", "unknown", False),
    ],
)
def test_a_correction_changes_one_instrument_and_nothing_else(typed, instrument, section):
    score = score_of(["Flöte", "B♭ Horn 1"])
    corrected = replace(score.parts[1], instrument=instrument, section=section)
    assert correct_instruments(score, [typed]).parts == (score.parts[0], corrected)


def test_every_instrument_that_inspect_prints_can_be_typed_back():
    names = [name for name, instrument in INSTRUMENTS.items() if not instrument.variant_of] + ["unknown"]
    assert [correct_instruments(score_of(["a=b"]), [f"a=b={name}"]).parts[0].instrument for name in names] == names


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["viola"], "write it like"),
        (["oboe=viola"], "no part 'oboe'"),
        (["a=kazoo"], "no instrument 'kazoo'; choose from violin"),
        (["a=flute or oboe"], "no instrument"),
        (["a=flute", "A=oboe"], "both flute and oboe"),
    ],
)
def test_a_correction_that_cannot_be_followed_is_refused(typed, message):
    with pytest.raises(ScoreAudioError, match=message):
        correct_instruments(score_of(["A"]), typed)
