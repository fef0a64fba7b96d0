"""Words that get special treatment. An underscore joins a name that must not be split."""


def _words(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


FUNCTION = _words("""
    a an the , 's and or but nor so as at by for from in into of off on onto out over to up with
    about above across after against along among around before behind below beneath beside between
    down during inside near next outside past through toward towards under underneath upon within
    while when where which who whom whose what that this these those there here than then if
    because until since how why i me my we us our you your he him his she her it its they them
    their itself himself herself themselves ourselves myself is are was were be been being am has
    have had having do does did will would can could should may might must not no very too also
    just all any both each every some several many few much more most other another such own same
    one two three front top side couldn't didn't don't doesn't wasn't isn't can't atop
""")

# Never in the vocabulary: guesses at ethnicity, religion, health or sex, and slurs.
NEVER = _words("""
    asian african caucasian hispanic latino latina indian chinese japanese korean arab arabic
    mexican oriental ethnic native tribal foreign muslim islamic jewish jew christian catholic hindu
    buddhist amish sikh religious nun nuns monk monks priest priests rabbi hijab god jesus disabled
    handicapped crippled retarded blind deaf sick ill pregnant autistic obese overweight fat chubby
    skinny midget dwarf anorexic gay lesbian homosexual sexy sex sexual naked nude topless breast
    breasts butt ass homeless drunk drunken nigger niggers negro injun slave slaves skinned gypsy
    damn shit crap crappy fuck fucking bitch hell stupid dumb idiot idiots retard moron ugly racist
    penis prostate risque suggestive porn nudity boobs cleavage seductive seductively provocative
    provocatively scantily lingerie stripper rape raped nazi hitler hebrew islam passover zuni
    indians asians africans muslims christians jews mexicans latin indigenous aboriginal gypsies
    cripple handicap disability cancer diseased slut whore bastard niggar savage savages heavyset
    plump corpse blacks whites supremacy stupidly fart farts farting pee peeing poop pooping abused
    terrorist suicide murder murdered kill killed killing dead death die died dying
""")

# Not said of anything in a picture that shows a person.
INSULTS = _words("""
    annoying awful bad crazy creepy disgusting evil fool foolish fools gross hideous horrible insane
    lazy loser losers mad nasty pathetic poor ridiculous rude scary silly smelly stinky terrible
    useless weird wicked wretched freak monster monsters clumsy awkward filthy dirty like strange
    odd goofy nerd nerdy dork vile villain scoundrel rascal miserable insolent ignorant vulgar
""")

PEOPLE = _words("""
    person persons people man men woman women boy boys girl girls child children kid kids guy guys
    lady ladies gentleman gentlemen player players skier skiers surfer surfers skateboarder
    skateboarders skater skaters snowboarder snowboarders crowd crowds someone somebody rider riders
    toddler toddlers chef chefs worker workers tourist tourists passengers pedestrian pedestrians
    bride groom couple family baby babies infant teenager teenagers teen teens adult adults friend
    friends student students batter catcher umpire cyclist cyclists biker bikers bicyclist jockey
    motorcyclist officer officers policeman soldier soldiers spectators audience athlete athletes
    runner runners hiker hikers climber dancer dancers singer musician musicians performer
    performers driver owner fans team folks individual individuals male female males females
    vendor cowboy fisherman farmer swimmer youth lover lovers astronaut photographer
""")

# All that may stand before a word for a person, apart from function words.
SAID_OF_PEOPLE = _words("""
    young younger little small older elderly old tall smiling laughing happy cheerful lovely
    beautiful pretty cute nice great good handsome friendly adorable sweet brave proud excited
    loving dear fine lonely lone tired four five six seven eight large huge big young teenage baby
    male female blond blonde bearded haired hair curly long uniformed costumed professional tennis
    baseball soccer football basketball hockey rugby volleyball ski snow skate mountain rock dirt
    bike motorcycle race police construction street business school toddler country cross whole
    entire
""")

RELATIVES = _words("""
    mom moms mommy mother mothers dad dads daddy father fathers parent parents sister sisters
    brother brothers son sons daughter daughters wife husband grandma grandmother grandpa
    grandfather grandparents grandson granddaughter grandchildren grandkids aunt uncle cousin
    cousins niece nephew girlfriend boyfriend fiance siblings sibling twins relatives family
    families friend friends buddy buddies coworkers boss neighbor neighbors newlyweds papa mama
    spouse honeymoon laws nana grandparent granny gramps hubby fiancee sis bro aunts uncles
    nephews nieces wives husbands girlfriends boyfriends grandchild moms momma mum auntie twin
    lover lovers dating date sweetheart mate owner owners master
""")

ANIMALS = _words("""
    bird duck seagull pigeon parrot goose geese swan owl gull peacock eagle hawk penguin flamingo
    cat kitten dog puppy horse pony donkey sheep lamb goat cow cattle bull pig elephant bear
    polar_bear panda zebra giraffe camel deer elk moose antelope fox wolf lion tiger leopard monkey
    gorilla squirrel rabbit bunny hamster rat snake lizard turtle frog seal dolphin whale animal
""")

_NEAR_SYNONYMS = """
    city town village neighborhood; drink beverage coffee tea; door doorway entrance; rock stone;
    mountain hill landscape; store shop; ocean sea; path trail walkway; street road
"""
SAME_AS = {word: words[0] for words in map(str.split, _NEAR_SYNONYMS.split(";")) for word in words}

# A scene says what is there, and never what is not.
NEGATIONS = _words("no not never without nothing nobody none nor")

# Said only where the picture or the album's name shows them.
LEAST_OCCASION_CHANCE = 0.5
OCCASIONS = _words("""
    wedding weddings married marriage marry bride groom bridesmaids groomsmen vows reception
    birthday anniversary graduation graduate graduates graduated graduating funeral reunion
    christmas halloween thanksgiving easter holiday holidays vacation party parties ceremony
    celebration celebrate celebrated celebrating festival parade concert conference convention
    prom retirement engagement baptism marathon protest fair carnival meeting july independence
    fundraiser charity
""")

# Nouns that make poor keywords and titles.
VAGUE = _words("""
    picture pictures photo photos photograph image view scene area group couple bunch lot lots
    background foreground distance middle edge end corner piece pieces pair set number type kind
    sort thing things item items object objects way day time part shot close closeup bit variety
    row line back bottom center color colors body place something camera someone air ground display
    structure surface size shape video clip
""")

COMPOUNDS = _words("""
    hot_dog hot_dogs teddy_bear teddy_bears fire_hydrant cell_phone cell_phones stop_sign
    traffic_light traffic_lights parking_meter parking_meters parking_lot ice_cream living_room
    dining_room french_fries remote_control video_game video_games fire_truck toilet_paper
    home_plate palm_tree palm_trees ferris_wheel roller_coaster christmas_tree stained_glass
    hair_dryer polar_bear polar_bears double_decker stainless_steel night_stand coffee_table
    coffee_maker bathing_suit wet_suit light_house sea_lion cash_register swimming_pool
""")

# DETR's classes by number: COCO's name, then the words that people use for it.
_CLASSES = """
    1 person; 2 bicycle bike bikes; 3 car taxi suv van jeep; 4 motorcycle motorbike scooter moped
    bike bikes; 5 airplane plane jet aircraft airliner jetliner; 6 bus buses busses; 7 train
    locomotive tram trolley; 8 truck pickup fire_truck van; 9 boat ship sailboat canoe kayak yacht
    ferry; 10 traffic_light stoplight; 11 fire_hydrant hydrant; 13 stop_sign; 14 parking_meter
    meter; 15 bench benches;
    16 bird duck seagull pigeon parrot goose geese swan owl gull peacock; 17 cat
    kitten kitty; 18 dog puppy puppies; 19 horse pony ponies; 20 sheep lamb ram; 21 cow cattle bull
    calf; 22 elephant; 23 bear polar_bear; 24 zebra; 25 giraffe; 27 backpack; 28 umbrella parasol;
    31 handbag purse bag; 32 tie necktie; 33 suitcase luggage; 34 frisbee disc; 35 skis ski;
    36 snowboard board; 37 sports_ball ball; 38 kite; 39 baseball_bat bat; 40 baseball_glove glove
    mitt; 41 skateboard board; 42 surfboard board; 43 tennis_racket racket racquet; 44 bottle;
    46 wine_glass glass wine; 47 cup mug glass coffee drink; 48 fork; 49 knife knives; 50 spoon;
    51 bowl; 52 banana; 53 apple; 54 sandwich sandwiches burger hamburger; 55 orange; 56 broccoli;
    57 carrot; 58 hot_dog hotdog; 59 pizza; 60 donut doughnut; 61 cake cupcake; 62 chair stool;
    63 couch couches sofa; 64 potted_plant plant; 65 bed; 67 dining_table table; 70 toilet; 72 tv
    television monitor; 73 laptop computer; 74 mouse; 75 remote remote_control controller; 76
    keyboard; 77 cell_phone phone cellphone smartphone; 78 microwave; 79 oven stove; 80 toaster;
    81 sink; 82 refrigerator fridge; 84 book; 85 clock; 86 vase; 87 scissors; 88 teddy_bear;
    89 hair_drier hair_dryer; 90 toothbrush toothbrushes
"""
CLASS_COUNT, PERSON = 91, 1
CLASS_WORDS = {
    int(number): [word.replace("_", " ") for word in words]
    for number, *words in map(str.split, _CLASSES.split(";"))
}
CLASS_NAMES = {number: words[0] for number, words in CLASS_WORDS.items()}
CLASS_NUMBERS = {name: number for number, name in CLASS_NAMES.items()}


def _classes_by_word() -> dict[str, list[int]]:
    classes = {word: [PERSON] for word in PEOPLE}
    for number, words in CLASS_WORDS.items():
        for form in {*words, *(word + "s" for word in words)}:
            classes.setdefault(form, []).append(number)
    return classes


CLASSES_OF = _classes_by_word()
"""The classes that a noun may name."""
