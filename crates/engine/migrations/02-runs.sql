ALTER TABLE events ADD COLUMN run INTEGER; -- the `seq` that started the run; NULL for a person's command
