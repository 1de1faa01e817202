use super::super::compact::Tag;
use super::*;

const DAY: u64 = 24 * 3600;

/// Another id in the same bucket, since a bucket sheds its old rows only when it is written.
fn neighbour(of: &str, skip: usize) -> String {
    let bucket = Tag::job(&id(of)).bucket;
    (0..).map(|number| format!("N{number}")).filter(|other| Tag::job(&id(other)).bucket == bucket).nth(skip).unwrap()
}

pub async fn run_for(store: &Store, secs: u64) {
    let advance = move |state: &mut State| {
        state.clock.secs_at_open += secs;
        Ok(())
    };
    store.call(Lane::Rest, advance).await.unwrap();
}

#[tokio::test]
async fn a_closed_id_is_kept_for_seven_days_of_running_time_across_restarts_and_an_open_one_for_ever() {
    let dir = tempfile::tempdir().unwrap();
    let open = neighbour("T1", 0);
    let store = start(dir.path()).await;
    store.place_order(order(&open)).await.unwrap();
    store.place_order(order("T1")).await.unwrap();
    add_closed(&store, "T1").await;

    run_for(&store, 7 * DAY).await;
    store.place_order(order(&neighbour("T1", 1))).await.unwrap();
    assert!(store.place_order(order("T1")).await.unwrap().duplicate);
    store.stop().await;

    let store = start(dir.path()).await;
    run_for(&store, 3600).await;
    store.place_order(order(&neighbour("T1", 2))).await.unwrap();
    assert_eq!(store.job(&id("T1")).await.unwrap(), None);
    assert!(store.place_order(order(&open)).await.unwrap().duplicate);
}
