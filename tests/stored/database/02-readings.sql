CREATE TABLE budwood_readings (
	repository BIGINT NOT NULL,
	session TEXT NOT NULL,
	content BLOB NOT NULL,
	PRIMARY KEY (repository, session),
	FOREIGN KEY(repository, session) REFERENCES budwood_traces (repository, id) ON DELETE CASCADE,
	FOREIGN KEY(repository) REFERENCES budwood_repositories (id) ON DELETE CASCADE
);
CREATE INDEX ix_budwood_readings_repository ON budwood_readings (repository);
