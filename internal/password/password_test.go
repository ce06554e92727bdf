package password

import "testing"

func TestAStoredVerifierMatchesOnlyItsPassword(t *testing.T) {
	// SASLprep drops a soft hyphen, and refuses a control character.
	for given, typed := range map[string]string{"pen\u00adcil": "pencil", "bell\a": "bell\a"} {
		made, err := New(given)
		stored, ok := Parse(made.String())
		if err != nil || !ok || !stored.Matches(typed) || stored.Matches(typed+"x") {
			t.Errorf("%q gave %s, %v", given, made, err)
		}
	}
}

func TestADecoyMatchesNothing(t *testing.T) {
	if decoy := Decoy([]byte("key"), "role"); decoy.Matches("") || decoy.Matches("role") {
		t.Error("a decoy lets someone in")
	}
}
