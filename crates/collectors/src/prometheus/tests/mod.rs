mod cost;
mod fast_path;
mod jobs;
mod profiles;
mod reading;
