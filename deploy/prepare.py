"""Compose's first step: two buckets, an empty table, and events to Kafka. Safe to repeat."""

from contextlib import suppress

import boto3
from botocore.config import Config

from scenetale_core.table import Table

# MinIO may still be starting.
s3 = boto3.client("s3", config=Config(retries={"mode": "standard", "max_attempts": 10}))
for bucket in ("photos", "library"):
    with suppress(s3.exceptions.BucketAlreadyOwnedByYou):
        s3.create_bucket(Bucket=bucket)
events = {
    "QueueArn": "arn:minio:sqs::MEDIA:kafka",
    "Events": ["s3:ObjectCreated:*", "s3:ObjectRemoved:*"],
}
s3.put_bucket_notification_configuration(
    Bucket="photos", NotificationConfiguration={"QueueConfigurations": [events]}
)
Table("s3://library/table", create=True)
