# Each uploader gets a folder, and can't list, read or delete anything outside it.

locals {
  whole_bucket = "*"

  folder_grants = flatten([
    for folder, members in var.uploaders : [
      for member in members : { folder = "${trimsuffix(folder, "/")}/", member = member }
    ] if folder != local.whole_bucket
  ])
}

resource "google_storage_managed_folder" "uploads" {
  for_each = toset(local.folder_grants[*].folder)

  bucket        = google_storage_bucket.landing.name
  name          = each.key
  force_destroy = true # This removes the grants, and keeps the files.
}

# Overwriting a file takes the right to delete it, so objectCreator would not do.
resource "google_storage_managed_folder_iam_member" "upload" {
  for_each = { for grant in distinct(local.folder_grants) : "${grant.folder} ${grant.member}" => grant }

  bucket         = google_storage_bucket.landing.name
  managed_folder = google_storage_managed_folder.uploads[each.value.folder].name
  role           = "roles/storage.objectUser"
  member         = each.value.member
}

resource "google_storage_bucket_iam_member" "landing_upload" {
  for_each = setunion(lookup(var.uploaders, local.whole_bucket, []), var.operators)

  bucket = google_storage_bucket.landing.name
  role   = "roles/storage.objectUser"
  member = each.key
}
