# Values that Google computes, where the provider checks their form or a test reads them.

mock_data "google_project" {
  defaults = { number = "123456789012" }
}

mock_data "google_storage_project_service_account" {
  defaults = { member = "serviceAccount:service-123456789012@gs-project-accounts.iam.gserviceaccount.com" }
}

mock_data "google_bigquery_table" {
  defaults = { schema = "null" }
}

mock_resource "google_bigquery_dataset" {
  defaults = { creation_time = 1767225500000 }
}

mock_resource "google_bigquery_table" {
  defaults = {
    creation_time     = 1767225600000
    time_partitioning = { expiration_ms = -1 } # It stands for an expiry that the configuration leaves as it is.
  }
}

mock_resource "google_service_account" {
  defaults = {
    name   = "projects/test-project/serviceAccounts/account@test-project.iam.gserviceaccount.com"
    member = "serviceAccount:account@test-project.iam.gserviceaccount.com"
  }
}

mock_data "google_iam_role" {
  defaults = {
    included_permissions = [
      "dataflow.workItems.lease", "logging.logEntries.create", "made.up.unsupported",
      "storage.buckets.get", "storage.objects.create", "storage.objects.get",
    ]
  }
}

mock_resource "google_cloud_run_v2_service" {
  defaults = { uri = "https://quick.example.invalid" }
}
