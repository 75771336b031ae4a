    let asked = stand_in.received();
    assert!(asked["messages"][0].is_object(), "{asked}");
