package datetime

import "testing"

// The wanted values are those of Spark 4.1.2.

func TestLegacyPatternsAreParsed(t *testing.T) {
	for _, c := range [][3]string{
		{"1/2/2024", "MM/dd/yy", "2024-01-02 00:00:00"},
		{"1/2/99", "MM/dd/yy", "1999-01-02 00:00:00"},
		{"2024012", "yyyyMMdd", "2024-01-02 00:00:00"},
		{"3 january 24", "dd MMM yyyy", "0024-01-03 00:00:00"},
		{"Tue Jan 02 10:11:12 +0100 2024", "EEE MMM dd HH:mm:ss Z yyyy", "2024-01-02 09:11:12"},
		{"2024-01-02 10:11:12.123", "yyyy-MM-dd HH:mm:ss", "2024-01-02 10:11:12"},
		{"2024-01-02 10:11:12.5", "yyyy-MM-dd HH:mm:ss.SSS", "2024-01-02 10:11:12.005"},
		{" 2024- 1-2 1:2 pm", "yyyy-MM-dd hh:mm aa", "2024-01-02 13:02:00"},
		{"2024-01-02 10:00 PST", "yyyy-MM-dd HH:mm z", "2024-01-02 18:00:00"},
		{"Mon Jan 02 2024", "EEE MMM dd yyyy", ""},
		{"2024-01-02T10:11:12.123456Z", "yyyy-MM-dd'T'HH:mm:ss.SSS", ""},
		{"2024-01-02 10:00+01:00", "yyyy-MM-dd HH:mmZ", ""},
		{"2024-01-02", "yyyy-MM-dd HH", ""},
		{"2024-02-30", "yyyy-MM-dd", ""},
	} {
		p, err := CompileLegacyPattern(c[1], true)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if instant, ok := p.Parse(c[0], UTC); ok {
			got = string(AppendTimestamp(nil, instant))
		}
		if got != c[2] {
			t.Errorf("%q by %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestLegacyPatternsAreWritten(t *testing.T) {
	p, err := CompileLegacyPattern("YYYY-ww W u F yy yyy MMMMM aa S SSSSSS [d] Z XXX", false)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"2024-12-30 01:02:03.045678": "2025-01 5 1 5 24 2024 December AM 45 000045 [30] +0000 Z",
		"2021-01-02":                 "2021-01 1 6 1 21 2021 January AM 0 000000 [2] +0000 Z",
		"2022-12-31":                 "2022-53 5 6 5 22 2022 December AM 0 000000 [31] +0000 Z",
		"2023-10-01":                 "2023-40 1 7 1 23 2023 October AM 0 000000 [1] +0000 Z",
	} {
		instant, _ := ParseTimestamp(text, UTC)
		if got := string(p.Append(nil, instant, UTC)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
