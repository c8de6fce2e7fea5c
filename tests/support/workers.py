"""A project whose spider runs as several workers on scrapy-redis."""

# A feed is buffered, and a killed worker would take its items with it.
UNBUFFERED = """
import json, os
class Pipeline:
    def process_item(self, item):
        with open(f"worker-{os.getpid()}.jsonl", "a") as file:
            file.write(json.dumps(dict(item), default=str) + "\\n")
        return item
"""


def as_workers(project, redis, **settings):
    project.write("shop/unbuffered.py", UNBUFFERED)
    project.spider(
        [],
        "redis_key = 'urls'\nredis_batch_size = 4\nmax_idle_time = 3",
        "RedisSpider",
        "from scrapy_redis.spiders import RedisSpider",
    )
    project.configure(
        REDIS_URL=redis.url,
        EXTRACT_STORE=redis.url,
        SCHEDULER="scrapy_redis.scheduler.Scheduler",
        DUPEFILTER_CLASS="scrapy_redis.dupefilter.RFPDupeFilter",
        SCHEDULER_PERSIST=True,
        CONCURRENT_REQUESTS=4,
        ITEM_PIPELINES={"shop.unbuffered.Pipeline": 300},
        **settings,
    )
