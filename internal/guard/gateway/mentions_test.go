package gateway

import "testing"

func TestMentionFindsAWholeHostAndItsPort(t *testing.T) {
	const absent = -1
	for text, want := range map[string]int{
		`{"url":"https://DB.test:8443/a"}`:        8443,
		`{"url":"https://db.test"}`:               443,
		"postgresql+asyncpg://me:p@db.test/shop":  5432,
		"--server=db.test:1433":                   1433,
		"db.test":                                 0,
		"db.test:99999":                           0,
		"https://mydb.test:81 db.test.example:82": absent,
		"redis://cache.db.test":                   absent,
	} {
		port, named := mention(text, "db.test")
		if named != (want != absent) || port != max(want, 0) {
			t.Errorf("%s: got %d, %t; want %d", text, port, named, want)
		}
	}
}
