"""schema.org's types, by the kind of page that they make."""

ARTICLES = (
    "Article NewsArticle BlogPosting ReportageNewsArticle AnalysisNewsArticle OpinionNewsArticle "
    "BackgroundNewsArticle ReviewNewsArticle LiveBlogPosting TechArticle ScholarlyArticle Report "
    "MedicalScholarlyArticle SatiricalArticle AdvertiserContentArticle"
).split()
LISTINGS = ("CollectionPage", "SearchResultsPage", "OfferCatalog")
OTHER_SUBJECTS = ("Recipe", "JobPosting", "Event", "QAPage", "DiscussionForumPosting")
