use std::fs;

use super::*;

const KEYS: &str = "[s3]\naccess_key_id = 'id'\nsecret_access_key = 'hunter2'\n";

type Pairs<'a> = &'a [(&'a str, &'a str)];

fn bucket(address: &str, toml: &str, properties: Pairs, variables: Pairs) -> Result<Bucket> {
    let mut config: Config = toml::from_str(toml).unwrap();
    properties.iter().for_each(|(key, value)| config.hadoop.set(key, value));
    resolve(&config, address, &|name| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()))
}

fn keys(id: &str, secret: &str) -> BucketCredentials {
    BucketCredentials::Keys { id: Secret::new(id), secret: Secret::new(secret), token: None }
}

#[test]
fn each_store_gets_its_style_of_address() {
    for (address, endpoint, expected) in [
        ("s3://b", "", "https://b.s3.us-east-1.amazonaws.com/"),
        ("s3://a.b", "", "https://s3.us-east-1.amazonaws.com/a.b/"),
        ("s3a://b", "http://127.0.0.1:1/", "http://127.0.0.1:1/b/"),
        ("s3a://b", "minio:9000", "https://minio:9000/b/"),
        ("s3a://b", "oss-cn-beijing.aliyuncs.com", "https://b.oss-cn-beijing.aliyuncs.com/"),
        ("oss://b.oss-cn-beijing-internal.aliyuncs.com", "", "https://b.oss-cn-beijing-internal.aliyuncs.com/"),
    ] {
        let bucket = bucket(address, &format!("{KEYS}endpoint = '{endpoint}'"), &[], &[]).unwrap();
        assert_eq!(bucket.url("us-east-1"), expected);
        assert_eq!(bucket.region.as_deref(), expected.contains("oss-").then_some("cn-beijing"));
    }
    assert_eq!(region_in("s3.cn-north-1.amazonaws.com.cn"), Some("cn-north-1"));
    assert_eq!(region_in("s3.amazonaws.com"), None);
}

#[test]
fn a_buckets_own_settings_count_most_and_keys_are_not_mixed() {
    let properties = [
        ("fs.s3a.endpoint", "127.0.0.1:1"),
        ("fs.s3a.connection.ssl.enabled", "FALSE"),
        ("fs.s3a.bucket.own.access.key", "own"),
        ("fs.s3a.bucket.own.secret.key", " s\n"),
    ];
    let variables = [("AWS_ACCESS_KEY_ID", "e"), ("AWS_SECRET_ACCESS_KEY", "s"), ("AWS_SESSION_TOKEN", "t")];
    let own = bucket("s3a://own", KEYS, &properties, &variables).unwrap();
    assert_eq!((&own.credentials, own.url("r").as_str()), (&keys("own", "s"), "http://127.0.0.1:1/own/"));
    assert_eq!(own.origins.last().unwrap().2, "fs.s3a.bucket.own.access.key in the job");
    let other = bucket("s3a://other", KEYS, &properties, &variables).unwrap();
    assert_eq!(other.credentials, keys("id", "hunter2"));
    assert!(!format!("{other:?}").contains("hunter2"));
    let toml = "[s3.buckets.b]\naccess_key_id = 'id'\nsecret_access_key = '${env:K}'";
    assert_eq!(bucket("s3://b", toml, &[], &[("K", "a/+@")]).unwrap().credentials, keys("id", "a/+@"));
}

#[test]
fn the_machines_role_is_used_only_when_chosen() {
    let provider = |list| bucket("s3://b", "", &[("fs.s3a.aws.credentials.provider", list)], &[]);
    let error = provider("x.SimpleAWSCredentialsProvider, x.IAMInstanceCredentialsProvider").unwrap_err();
    assert_eq!((error.to_string().as_str(), error.hints().len()), ("no credentials are set", 3));
    assert_eq!(provider("x.IAMInstanceCredentialsProvider").unwrap().credentials, BucketCredentials::Instance);
}

#[test]
fn wrong_settings_are_named_and_not_shown() {
    for setting in ["endpoint = 'http://id:hunter2@127.0.0.1:1'", "region = 'hunter2/'", "credentials = 'hunter2'"] {
        let message = bucket("s3://b", &format!("{KEYS}{setting}"), &[], &[]).unwrap_err().to_string();
        assert!(message.contains("under [s3]") && !message.contains("hunter2"), "{message}");
    }
    assert!(bucket("s3://b", "", &[], &[("AWS_ACCESS_KEY_ID", "e")]).unwrap_err().to_string().contains("half"));
}

#[test]
fn profiles_are_read_as_people_save_them() {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join(".aws")).unwrap();
    let credentials =
        "\u{feff}[etl]\r\n# old\r\nAWS_ACCESS_KEY_ID = id\r\n\r\naws_secret_access_key=s=\r\n[x]\r\nregion=x";
    fs::write(home.path().join(".aws/credentials"), credentials).unwrap();
    let config = "[profile etl]\ns3 =\n  endpoint_url = http://127.0.0.1:1\nregion = eu-west-1\n";
    fs::write(home.path().join(".aws/config"), config).unwrap();
    let with = |name| bucket("s3://b", "", &[], &[("HOME", home.path().to_str().unwrap()), ("AWS_PROFILE", name)]);
    let found = with("etl").unwrap();
    assert_eq!((found.url("r").as_str(), found.region.as_deref()), ("http://127.0.0.1:1/b/", Some("eu-west-1")));
    assert_eq!(found.credentials, keys("id", "s="));
    assert!(with("elt").unwrap_err().to_string().contains("profile elt"));
}
