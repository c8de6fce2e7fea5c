"""What each piece of evidence weighs, in every ranking of the built-in strategies.

The weights are set by reasoning, in four tiers, and are not fitted to any pages.
"""

from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE

#: A sum of money, by its markup, its words and the sums beside it.
SUM = {
    "called_price": FAIR,
    "stands_alone": HINT,
    "beside_a_former_price": HINT,
    "with_its_tax": FAIR,
    "struck": -2 * SURE,
    "former": -2 * SURE,
    "untaxed": -2 * SURE,
    "above_a_lower_price": -HINT,
    "charge_or_saving": -SURE,
    "for_a_part": -SURE,
    "conditional": -SURE,
    "in_a_sentence": -FAIR - HINT,
    "other_label": -FAIR + HINT / 2,
    "no_currency": -HINT,
}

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
    # A section's or a site's name is short.
    "long_top_heading": FAIR + HINT / 2,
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

#: A value for a field that is known by its name, by what ties the two together.
FACT = {
    **PLACE,
    "built_in": SURE + FAIR,
    "stated": SURE + HINT,
    "labelled": SURE,
    "bare_label": STRONG,
    "counted": FAIR + HINT,
    # A code such as "FULL_TIME" gives way to the page's own words.
    "stated_as_a_code": STRONG + HINT / 2,
    "opengraph": STRONG + HINT / 2,
    "linked": FAIR + HINT,
    "called_so": FAIR + HINT,
    "after_an_icon": FAIR + HINT,
    "unlabelled": FAIR,
    "named_by_the_user": FAIR + HINT,
    "of_its_form": HINT,
    "long_list": FAIR,
    "in_the_window_title": HINT,
    "is_the_title": -SURE,
    "one_of_many": -SURE,
    "other_words": -STRONG,
    "of_another_party": -SURE,
    "above_the_title": -FAIR,
    "has_parts": -FAIR,
    "may_be_a_style": -FAIR,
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
    **SUM,
    # Sources often copy one another, so a second one adds nothing.
    "stated": STRONG,
    "first_price": FAIR,
    "among_options": -FAIR,
    "in_another_section": -FAIR - HINT,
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
    # All else on the page may be about the whole product, or the variant that it opens with.
    "picked_and_lacking": 3 * SURE,
    # A theme's style sheet hides the badges that do not apply.
    "badge": -FAIR,
}

#: Whether a page presents one product.
PRODUCT_PAGE = {
    "built_like_known_pages": 2 * SURE,
    "named_like_known_pages": FAIR + HINT,
    "named_by_a_row": FAIR,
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

#: Whether a page is one that any site has beside its content.
SITE_PAGE = {
    "page_about_the_site": -2 * SURE,
    "linked_from_the_footer": -FAIR - HINT,
    "opens_with_a_form": -FAIR - HINT,
    "asks_for_a_password": -FAIR,
}

#: Whether a page is an article.
ARTICLE_PAGE = {
    **SITE_PAGE,
    # A date in its usual place says less than a price does, and the terms have a title there too.
    "built_like_known_pages": SURE,
    "named_like_known_pages": 0,
    "named_by_a_row": FAIR,
    "own_entity": STRONG,
    "shared_as_article": FAIR - HINT / 2,
    "prose": STRONG,
    "dated": FAIR,
    "signed": FAIR,
    "in_an_article_tag": FAIR,
    "no_prose": -FAIR,
    "home_page": -STRONG,
    "called_a_listing": -FAIR - HINT,
    "other_subject": -FAIR - HINT,
    "headed_as_another_thing": -SURE,
    "asks_for_consent": -STRONG,
    # An article may be made of headed parts, but these seldom have a date or a price each.
    "large_list": -FAIR,
    "large_list_with_prices_or_dates": -FAIR,
    "text_in_rows": -FAIR,
    "text_in_rows_with_prices_or_dates": -FAIR,
    "introduces_a_list": -STRONG,
    "presents_a_product": -SURE,
    "states_a_code_or_stock": -SURE,
}

#: Whether a page holds a thing whose fields are known by their names.
THING_PAGE = {
    **SITE_PAGE,
    "built_like_known_pages": SURE,
    "named_like_known_pages": HINT,
    "named_by_a_row": FAIR,
    "own_entity": SURE,
    "read_as_a_product": SURE,
    "own_heading": FAIR,
    "telling_field": FAIR + HINT,
    "common_field": HINT,
    "article_or_product": -FAIR - HINT,
    "no_field": -FAIR - HINT,
    "goods_to_buy": -STRONG,
    "other_subject": -SURE,
    "called_a_listing": -STRONG,
    "home_page": -FAIR,
    "large_list": -STRONG,
}

#: What a page is taken for, by the evidence that speaks most against its being of a kind.
TAKEN_FOR = {
    "shared_as_article": "an article, as its metadata calls it one",
    "called_a_listing": "a list, as its markup calls it one",
    "other_subject": "another kind of page, as its metadata describes something else",
    "headed_as_another_thing": "a thing such as a book or a film, as its metadata calls it one",
    "address_of_another_kind": "a home page, a cart or a search, by its address",
    "name_in_a_card": "a list, as its heading is in one of several cards",
    "many_buttons": "a list, as it has several buy buttons",
    "cards_come_first": "a list, as cards of other pages follow its heading",
    "article_or_product": "an article or a product, as its metadata calls it one",
    "page_about_the_site": "a page about the site, by its heading",
    "goods_to_buy": "a product, as it has a button to buy it",
    "no_field": "another kind of page, as it has none of the fields",
    "no_prose": "a page with no running text",
    "home_page": "a home page, by its address",
    "linked_from_the_footer": "a page about the site, as the footer links to it",
    "opens_with_a_form": "a form to fill in",
    "asks_for_a_password": "a form to sign in or to register",
    "asks_for_consent": "a request for consent",
    "large_list": "a list, as much of it is rows",
    "large_list_with_prices_or_dates": "a list, as much of it is rows with prices or dates",
    "text_in_rows": "a list, as its text stands in rows",
    "text_in_rows_with_prices_or_dates": "a list, as its text stands in rows with prices or dates",
    "introduces_a_list": "a list, as its short text only leads up to rows",
    "presents_a_product": "a product, as it offers one",
    "states_a_code_or_stock": "a product, as it states a code or its stock",
}

#: Whether a group of rows is the page's main list.
MAIN_LIST = {
    "most_text": SURE,
    "all_of_the_content": STRONG,
    "many_rows": FAIR,
    "several_values": FAIR,
    "own_links": FAIR,
    "pictures": HINT,
    "record_tag": HINT / 2,
    "prices_or_dates": FAIR,
    "headed_table": FAIR,
    "irregular": -SURE,
    "bare": -STRONG,
    "short": -FAIR,
    "prose": -2 * STRONG,
    "few_rows": -STRONG,
    "holds_lists": -SURE,
    "inside_records": -STRONG,
    "controls": -STRONG,
    "parts_of_the_page": -SURE,
    "navigation": -2 * SURE,
    "named_navigation": -SURE,
    "recommended": -2 * SURE,
    "hidden": -STRONG,
    "above_the_heading": -FAIR,
    "beside_the_offers": -2 * SURE,
    "about_the_subject": -2 * SURE,
}

#: Whether a column holds the rows' titles.
ROW_TITLE = {
    "in_every_row": FAIR + HINT,
    "varied": FAIR,
    "heading": STRONG,
    "called_a_title": FAIR + HINT,
    "own_link": FAIR + HINT,
    "link_of_the_picture": FAIR + HINT,
    "spelt_in_its_link": FAIR + HINT,
    "long_enough": FAIR,
    "comes_early": HINT,
    "figures": -SURE,
    "recurring": -SURE,
    "sentences": -STRONG,
    "prose": -2 * SURE,
    "called_otherwise": -STRONG,
    "of_a_person": -SURE,
    "other_label": -STRONG,
    "has_parts": -FAIR,
    "beside_a_longer_heading": -FAIR,
}

#: A row's own link, where its title is none.
ROW_LINK = {
    "in_no_other_row": STRONG,
    "first": HINT,
    "repeated": HINT,
    "names_the_row": FAIR,
    "holds_the_date": STRONG,
    "of_a_person": -STRONG,
    "in_a_sentence": -HINT,
    "of_a_topic": -HINT,
    "one_of_its_tags": -STRONG,
}

#: A row's price.
ROW_PRICE = {
    **SUM,
    "in_the_row": STRONG - HINT / 2,
    "first_price": FAIR,
    "other_header": -STRONG,
    "hidden": -STRONG,
}

#: The link to the next page.
NEXT_PAGE = {
    "declared": FAIR + HINT,
    "says_next": FAIR + HINT,
    "says_older": FAIR,
    "called_next": FAIR + HINT / 2,
    "arrow": FAIR,
    "in_a_pager": FAIR - HINT / 2,
    "follows_the_current_number": STRONG + HINT,
    "one_page_on": FAIR + HINT,
    "on_the_same_path": FAIR - HINT,
    "further_on": FAIR - HINT / 2,
    "says_last": -STRONG,
    "goes_back": -2 * SURE,
    "skips_pages": -STRONG,
    "another_document": -STRONG,
    "in_a_widget": -FAIR - HINT,
    "of_comments": -2 * SURE,
    "unlike_the_pager": -SURE,
    "number_is_an_id": -SURE,
}
