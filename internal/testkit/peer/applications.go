package peer

// Applications is the folder of the programs that are written in a language, which it installs if need be.
// scripts/install-applications says what each folder holds.
func Applications(language string) (string, error) {
	return runScript("install-applications", language)
}
