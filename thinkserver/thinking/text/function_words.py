"""Words that say nothing of a subject, in the languages in which most prompts come."""

import re

from thinkserver.thinking.text import words

# How agents open on any subject, and the frames around a traceback's and a diff's own words.
_STOCK = re.compile(
    r"(?im)\bthe user\b|\bstep.by.step\b|traceback \(most recent call last\)|, line \d+, in\b"
    r"|^ {0,8}file \"(?:[^\"\n]{0,300}[/\\])?|^(?:diff --git|index \w+\.\.|--- a/).*|^@@[-+,\d ]+@@"
)
_SPANISH = (
    "a ahora al algo aqui asi como con cual cuando de del desde donde el ella ellos en entonces"
    " entre era es esa ese eso esta estan estar este esto estos favor fue gracias ha hace hacer han"
    " hasta hay la las le les lo los mas me mi mismo mucho muy nada ni no nos nosotros o otra otro"
    " para pero podemos poco podrias por porque puede puedes pues que quien quiero se ser si sin"
    " sobre solo son su sus tambien te tenemos tengo tiene todo todos tu un una uno unos vamos y"
    " ya yo"
)
_GERMAN = (
    "aber alle alles als also am an auch auf aus bei bin bis bitte da damit danke dann das dass dem"
    " den denn der des die dies diese dieser dieses doch du durch ein eine einem einen einer es"
    " etwas fur gibt habe haben hat hier ich ihr im in ist ja jetzt kann kannst kein keine konnen"
    " machen mal man mehr mich mir mit muss mussen nach nein nicht noch nun nur ob oder ohne schon"
    " sehr sein sich sie sind so soll sollen sollte uber um und uns vom von vor war warum was weil"
    " weiter wenn wer werden wie wir wird wo wurde zu zum zur"
)
_RUSSIAN = (
    "а без бы был была были было быть в вам вас весь во вот все вы где да давай давайте для до его"  # noqa: RUF001
    " ее если есть еще же за зачем здесь и из или их к как какой когда кто ли мне может можешь"  # noqa: RUF001
    " можно мы на надо нам нас не нет ни но ну нужно о об он она они оно от очень по под пожалуйста"  # noqa: RUF001
    " потом потому почему при про с сделай сделать сейчас со спасибо так также там те теперь то"  # noqa: RUF001
    " тогда тоже только тут ты у уже чем что чтобы эта эти это этого этом этот я"  # noqa: RUF001
)
_LISTS = [frozenset(words.split(it.casefold())) for it in (_SPANISH, _GERMAN, _RUSSIAN)]
# Chinese and Japanese have no spaces, so these are cut out. Japanese writes its own in hiragana.
_UNSPACED = re.compile(
    "为什么|什么|怎么样|怎么|如何|我们|你们|他们|这个|那个|这些|那些|这样|那样|这里|那里|一个|一下|一些"
    "|可以|可能|应该|需要|因为|所以|但是|如果|然后|还是|还有|或者|而且|已经|现在|没有|是否|不是|就是"
    "|时候|问题|看看|知道|觉得|继续|谢谢|关于"
    "|[的了是在我你他她它这那吗呢吧啊和与或也都就很把被给请帮不有要好私何願下]|[\u3041-\u309f]+"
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
    found = words.split(_UNSPACED.sub(" ", _STOCK.sub(" ", text)))
    present, skipped = {word.casefold() for word in found}, set(words.FUNCTION_WORDS)
    for language in _LISTS:
        if len(present & language) > 1:  # `die` or `todo` alone is English
            skipped |= language
    weights = words.query(" ".join(it for it in found if it.casefold() not in skipped)).weights
    return {term: it for term, it in weights.items() if len(term) > 1 or term.isascii()}
