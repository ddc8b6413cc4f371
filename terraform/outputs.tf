output "settings" {
  description = "The functions' environment. As JSON, it is the file that `dropload --deployment` takes."
  value       = local.settings
}

output "landing_bucket" {
  description = "Where to drop files."
  value       = "gs://${google_storage_bucket.landing.name}"
}

output "dataset" {
  description = "Where the rows appear."
  value       = "${var.project}.${google_bigquery_dataset.main.dataset_id}"
}

output "topic" {
  description = "Where each outcome is announced."
  value       = local.settings.DROPLOAD_TOPIC
}

output "accounts" {
  description = "Each service account's address, by its part."
  value       = { for key, account in google_service_account.this : key => account.email }
}

output "build" {
  description = "What `gcloud builds submit` needs to build the image."
  value = {
    image      = local.image_name
    account    = google_service_account.this["build"].name
    source_dir = "gs://${google_storage_bucket.work.name}/build"
    region     = var.region
  }
}
