"""The schema.org types that a page's subject may have."""

from scrapy_extract.values.lexicon import spaced_words

ARTICLE_TYPES = (
    "Article NewsArticle BlogPosting ReportageNewsArticle AnalysisNewsArticle OpinionNewsArticle "
    "BackgroundNewsArticle ReviewNewsArticle LiveBlogPosting TechArticle ScholarlyArticle Report "
    "MedicalScholarlyArticle SatiricalArticle AdvertiserContentArticle"
).split()
LISTING_TYPES = ("CollectionPage", "SearchResultsPage", "OfferCatalog")
#: What users call a kind of thing, with its schema.org types. A type's name ends in that of a
#: wider one, as "MusicEvent" does, or else it is listed.
_FAMILIES = {
    "job vacancy position": "JobPosting",
    "event concert meetup conference": "Event Festival Hackathon EventSeries",
    "property home house apartment flat rental listing": """RealEstateListing Accommodation
        Residence House Apartment ApartmentComplex Room Suite VacationRental""",
    "recipe dish": "Recipe",
    "business company organisation organization firm place venue": """Business Organization
        Corporation NGO Place Store Shop Service Agency Agent Office Center Salon Spa Club
        Restaurant FoodEstablishment Bakery BarOrPub Brewery Winery Hotel Hostel Motel Resort
        BedAndBreakfast Campground Dentist Physician Clinic Hospital Pharmacy Optician
        VeterinaryCare Attorney Notary Electrician Plumber Locksmith Contractor HousePainter
        MovingCompany AutoRepair AutoDealer AutoRental Florist Gym Library Museum Theater School
        CollegeOrUniversity TouristAttraction BankOrCreditUnion ChildCare""",
    "film movie show series": "Movie TVSeries TVSeason Episode",
    "book": "Book Audiobook",
    "car vehicle auto": "Car Vehicle Motorcycle",
    "course": "Course",
    "person profile player": "Person",
    "app software game": "Application VideoGame",
    "album song": "MusicAlbum MusicRecording",
    "article post news story": " ".join(ARTICLE_TYPES),
}


def types_of(subject: str) -> list[str]:
    """List the schema.org types of a thing that a user calls so.

    >>> types_of("FilmItem")[:2], types_of("Widget")
    (['Movie', 'TVSeries'], [])
    """
    words = [word.removesuffix("s") for word in spaced_words(subject).split()]
    for word in ("".join(words), *words):
        for names, types in _FAMILIES.items():
            if word in (own.removesuffix("s") for own in f"{names} {types}".lower().split()):
                return types.split()
    return []


def _of_families(*names: str) -> list[str]:
    return [own for name in names for own in types_of(name)]


#: The subjects that are neither articles nor goods.
OTHER_TYPES = (*_of_families("recipe", "job", "event"), "QAPage", "DiscussionForumPosting")
THING_TYPES = frozenset(" ".join(_FAMILIES.values()).split()).difference(ARTICLE_TYPES)
#: Any page may describe the firm or the person behind it.
_PARTIES = _of_families("business", "person")
#: The page of such a thing is mostly a list of its parts, such as episodes or flats.
_SERIES = ("TVSeries", "TVSeason", "MusicAlbum", "EventSeries", "Festival", "ApartmentComplex")
#: The things that are the one subject of a page whose heading is their name.
SOLE_SUBJECT_TYPES = ("Product", *sorted(THING_TYPES.difference(_PARTIES, _SERIES)))
