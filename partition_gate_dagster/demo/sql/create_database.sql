create database {{ name | identifier }};
