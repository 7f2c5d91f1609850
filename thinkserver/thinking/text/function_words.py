"""Words that say nothing of a subject, in the languages in which most prompts come."""

# ruff: noqa: RUF001

import re
from itertools import islice

from thinkserver.thinking.text import words
from thinkserver.thinking.text.patterns import deferred

_READ_CHARACTERS, _MOST_TERMS = 2000, 32
# How agents open on any subject, and the frames around a traceback's and a diff's own words.
_STOCK = deferred(
    r"(?im)\bthe user\b|\bstep.by.step\b|traceback \(most recent call last\)|, line \d+, in\b"
    r"|^ {0,8}file \"(?:[^\"\n]{0,300}[/\\])?|^(?:diff --git|index \w+\.\.|--- a/).*|^@@[-+,\d ]+@@"
)
_SPANISH = (
    "a ahora al algo algun alguna antes aqui asi aunque bien bueno cada como con cosa creo cual"
    " cuales cuando de debe debemos deberia deberiamos del desde despues donde dos e el ella ellas"
    " ellos en entonces entre era es esa esas ese eso esos esta estaba estamos estan estar estas"
    " este esto estos estoy favor forma fue gracias ha hace hacemos hacer hacerlo haces hago han"
    " hasta hay haz hecho hemos hicimos hola igual la las le les lo los luego manera mas me menos"
    " mi mis misma mismo mucho muy nada necesito ni no nos nosotros nuestra nuestro o otra otras"
    " otro otros para pasa pero poco podemos podria podrias por porque puede puedes puedo pues que"
    " queremos quien quiero se sea segun ser seria si siempre sin sobre solo somos son su sus tal"
    " tambien tan tanto te tenemos tener tengo tiene tienen toda todas todo todos tu un una unas"
    " uno unos usted va vale vamos ver vez voy y ya yo"
)
_GERMAN = (
    "aber alle allen alles als also am an andere anderen anders auch auf aus bei beim bin bis"
    " bist bitte da dabei dafur damit danke dann daran darauf das dass deine dem den denen denn"
    " der des deshalb dich die dies diese diesem diesen dieser dieses dir doch dort du durch"
    " eigentlich ein eine einem einen einer eines einfach er es etwas fur ganz gegen geht gemacht"
    " genau gerade gibt gut habe haben hast hat hatte hatten hier ich ihm ihn ihr ihre im immer in"
    " ins ist ja jede jeder jetzt kann kannst kein keine keinen konnen konnte konnten lass mach"
    " machen macht mal man mehr meine mich mir mit mochte muss mussen nach nein nicht nichts noch"
    " nun nur ob oder ohne schon sehr sein seine seit selbst sich sie sind so soll sollen sollte"
    " sondern uber um und uns unser unsere unter viel vielleicht vom von vor war ware waren warum"
    " was weil weiter welche welcher wenn wer werden wie wieder wieso will wir wird wo wohl wollen"
    " wurde zu zum zur zwischen"
)
_RUSSIAN = (
    "а без будем будет бы был была были было быть в вам вас ведь весь во вот все всегда всего"
    " всех вы где да давай давайте делаем делали делать для до должен должны другой его ее ему"
    " если есть еще же за зачем здесь и из или им именно их к как какая какие какой когда которая"
    " которые который кто куда ли лучше меня мне могу можем может можете можешь можно мой мы на"
    " над надо нам нас наш наша не него нее нет ни ним них ничего но ну нужно о об один он она они"
    " оно опять от очень перед по под пожалуйста пока после посмотри потом потому почему при про"
    " просто раз с сам свой сделай сделали сделать себя сейчас со спасибо так такая также такие"
    " такое такой там те тебе тебя тем теперь то тогда того тоже только том тут ты у уже хорошо"
    " хочу чего чем через что чтобы эта эти это этого этой этом этому этот эту я"
)
# They are written as `words.split` gives them, which takes the accent off й too.
_LISTS = [frozenset(it.replace("й", "и").split()) for it in (_SPANISH, _GERMAN, _RUSSIAN)]
# Chinese and Japanese have no spaces, so these are cut out. Japanese writes its own in hiragana.
_UNSPACED = (
    "为什么|什么|怎么样|怎么|如何|我们|你们|他们|这个|那个|这些|那些|这样|那样|这里|那里|一个|一下|一些"
    "|可以|可能|应该|需要|因为|所以|但是|如果|然后|还是|还有|或者|而且|已经|现在|没有|是否|不是|就是"
    "|时候|问题|看看|知道|觉得|继续|谢谢|关于"
    "|[的了是我你他她它这那吗呢吧啊和与或也都很把被给帮不有好]|[请要](?!求)|在(?!线)|就(?!绪)|[\u3041-\u309f]+"
)
_GO_AHEAD = (
    "add agreed ahead alright apply approach approved begin carry change check choice code commit"
    " continue cool correct done edit everything fail file fine finish first fix go good great"
    " implement implementation keep lgtm look make next nice ok okay option perfect plan proceed"
    " push ready remaining rest right run second sense ship sound start step suggest sure tell test"
    " thank thing try update work write yeah yep yes"
)
GO_AHEAD = frozenset(words.document(_GO_AHEAD).split())
"""The terms with which people tell an agent to get on with whatever it has in hand."""


def terms(text: str) -> dict[str, float]:
    """What is left of a text, with each term's weight in a query."""
    text = _STOCK.sub(" ", text)
    found = words.split(text if text.isascii() else re.sub(_UNSPACED, " ", text))
    skipped = set(words.FUNCTION_WORDS)
    present = {word.casefold() for word in found} - skipped
    for language in _LISTS:
        if len(present & language) > 1:  # `die` or `todo` alone is English
            skipped |= language
    weights = words.query(" ".join(it for it in found if it.casefold() not in skipped)).weights
    return {term: it for term, it in weights.items() if len(term) > 1 or term.isascii()}


def terms_of(text: str) -> dict[str, float]:
    """Its first ones."""
    return dict(islice(terms(text[:_READ_CHARACTERS]).items(), _MOST_TERMS))


def is_english(text: str) -> bool:
    """A few plain words are taken to be."""
    found = words.split(text[:2000].casefold())
    english, *foreign = (sum(map(it.__contains__, found)) for it in (words.FUNCTION_WORDS, *_LISTS))
    other_letters = sum(map(str.isalpha, re.sub(r"[\x00-\x7f]+", "", text[:2000])))
    return english >= max(*foreign, len(found) // 12, min(other_letters, len(found) / 4))
