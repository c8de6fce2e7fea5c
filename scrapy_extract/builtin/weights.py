"""What each piece of evidence weighs, in every ranking of the built-in strategies.

The weights are set by reasoning, in four tiers, and are not fitted to any pages.
"""

from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE
from scrapy_extract.builtin.sums import SUM_WEIGHTS

#: Where a value stands, for any field of a page's one subject.
PLACE = {
    "near_the_title": FAIR + HINT,
    "outside": -FAIR - HINT,
    "aside": -STRONG,
    "hidden": -FAIR,
}

#: A subject's name or headline.
TITLE = {
    "top_heading": STRONG,
    "only_top_heading": HINT,
    "shown": FAIR,
    "named_title": HINT,
    "stated": STRONG,
    "shared_title": STRONG - HINT / 4,
    "window_title": STRONG - HINT / 4,
    "like_a_stated_title": STRONG,
    "site_name": -2 * SURE,
    "aside": -STRONG,
    "hidden": -HINT,
    "leads_elsewhere": -STRONG,
}

#: A short text, such as a code or a brand.
TEXT = {
    **PLACE,
    **dict.fromkeys(("markup", "opengraph", "platform", "framework"), STRONG + HINT),
    "labelled": STRONG + HINT,
    "called_so": FAIR + HINT,
    "other_code": FAIR + HINT,
    "in_the_address": FAIR,
    "used_as_an_id": FAIR,
    "in_the_title": HINT,
}

#: A date.
DATE = {
    **PLACE,
    "entity": SURE + HINT,
    "meta": SURE,
    "page_entity": STRONG,
    "vague_meta": STRONG,
    "in_the_address": STRONG,
    "month_in_the_address": HINT,
    "shown": FAIR,
    "called_a_date": FAIR - HINT / 2,
    "called_so": FAIR,
    "first_shown": HINT,
    "in_a_sentence": -FAIR - HINT,
}

#: The authors.
PEOPLE = {
    **PLACE,
    "entity": SURE + HINT,
    "meta": STRONG,
    "introduced": FAIR + HINT,
    "called_an_author": FAIR + HINT,
    "author_link": FAIR,
    "full_names": HINT,
    "firm": -FAIR,
    "site_name": -HINT,
    "credits_another_work": -SURE,
}

#: A subject's price.
MONEY = {
    **PLACE,
    **SUM_WEIGHTS,
    # Sources often copy one another, so a second one adds nothing.
    "stated": STRONG,
    "first_price": FAIR,
    "among_options": -FAIR,
    "of_another_variant": -2 * SURE,
    "near_the_button": HINT + HINT / 2,
}

#: Whether a product can be bought.
STOCK = {
    **PLACE,
    "markup": STRONG + HINT,
    "platform": STRONG + FAIR,
    "framework": STRONG,
    "opengraph": STRONG,
    "said": FAIR + HINT,
    "called_stock": FAIR,
    "working_button": STRONG,
    "sold_out_button": STRONG + FAIR,
    "said_to_come": FAIR,
    # A theme's style sheet hides the badges that do not apply.
    "badge": -FAIR,
}

#: Whether a page presents one product.
PRODUCT_PAGE = {
    "own_entity": STRONG,
    "stated_price": FAIR,
    "product_template": STRONG,
    "shared_as_product": FAIR,
    "own_price": FAIR + HINT / 2,
    "plain_price": FAIR,
    "own_button": FAIR,
    "quantity_field": FAIR - HINT / 2,
    "own_code": FAIR,
    "stock_notice": FAIR,
    "shared_as_article": -FAIR,
    "called_a_listing": -STRONG,
    "other_subject": -STRONG,
    "address_of_another_kind": -2 * SURE,
    "name_in_a_card": -SURE,
    "many_buttons": -STRONG,
    # A product's own formats may be cards too.
    "cards_come_first": -FAIR,
}

#: Whether a page is an article.
ARTICLE_PAGE = {
    "own_entity": STRONG,
    "shared_as_article": FAIR - HINT / 2,
    "prose": STRONG,
    "dated": FAIR,
    "signed": FAIR,
    "in_an_article_tag": HINT + HINT / 2,
    "no_prose": -FAIR,
    "cards_come_first": -FAIR - HINT,
    "home_page": -STRONG,
    "in_the_footer": -FAIR - HINT,
    "called_a_listing": -FAIR - HINT,
    "other_subject": -FAIR,
    "text_in_rows": -SURE,
}
